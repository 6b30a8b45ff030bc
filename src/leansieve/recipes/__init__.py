"""Recipes: everything that a run depends on, as typed data."""

from leansieve.recipes.loading import load_recipe
from leansieve.recipes.schema import Recipe

__all__ = ["Recipe", "load_recipe"]
