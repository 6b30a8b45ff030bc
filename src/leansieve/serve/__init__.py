"""The verifier's server. It loads `heuristic` only for a folder that names it."""
