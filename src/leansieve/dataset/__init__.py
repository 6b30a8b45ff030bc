"""From labelled rows to what they teach, and to splits."""
