"""Hand-made evidence that a recipe may blend with the model's score. It wraps a scorer."""
