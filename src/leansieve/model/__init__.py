"""Encoding and scoring, shared by training and serving. Copied into every shipped folder,
so imports here are relative and reach nothing else of leansieve but `syntax`."""
