"""Data set, fine-tuning and shipping."""
