"""Data set, fine-tuning, calibration, evaluation and shipping."""
