"""Makes attempts from accepted proofs, by editing, cutting and borrowing them."""
