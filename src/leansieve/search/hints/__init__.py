"""Steps and `nlinarith` hints that come from other proofs."""
