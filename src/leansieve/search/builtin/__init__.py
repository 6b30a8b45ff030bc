"""The built-in policy's rules that need only core Lean."""
