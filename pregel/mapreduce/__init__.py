"""Map, shuffle and reduce, on Ray or in the calling process. Nothing here knows of graphs."""
