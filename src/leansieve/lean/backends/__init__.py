"""The ways to get a verdict: our worker, plain `lean`, the community REPL and a Kimina server."""
