"""Checkpoints: a sealed folder for each, with the master's state and a snapshot from every worker."""
