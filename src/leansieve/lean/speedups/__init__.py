"""What makes Lean faster on a project with Mathlib, and has to be prepared outside the worker."""
