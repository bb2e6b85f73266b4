"""The built-in algorithms. Each is an ordinary vertex program, found through its entry point."""
