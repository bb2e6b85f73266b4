"""Reshapes stored graphs and reads them as tables."""
