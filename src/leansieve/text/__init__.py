"""What the encoder needs of Lean text: tokens, comments, the header and names."""
