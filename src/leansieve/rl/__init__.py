"""Rewards, for people who train provers."""
