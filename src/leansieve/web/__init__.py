"""What both servers need of HTTP: bodies, limits, keys and connections."""
