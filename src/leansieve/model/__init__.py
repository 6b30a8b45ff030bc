"""Encoding and forward passes, shared by training and serving."""
