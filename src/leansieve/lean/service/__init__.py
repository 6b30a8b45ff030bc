"""`serve-lean`: Lean's audited verdicts over HTTP."""
