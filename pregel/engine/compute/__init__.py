"""What runs for every vertex. It is compiled together with the program, or else runs as Python."""
