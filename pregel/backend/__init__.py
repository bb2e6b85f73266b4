"""The networkx backend. `import networkx` imports this package, so nothing is imported here."""
