"""Claims as mathematics: terms, polynomials, linear arithmetic and counterexamples."""
