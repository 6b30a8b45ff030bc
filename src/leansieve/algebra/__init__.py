"""Claims as mathematics: their values on numbers, and counterexamples."""
