"""Fine-tuning of members, and fitting of the lexicon."""
