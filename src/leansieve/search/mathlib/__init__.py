"""The built-in policy's rules for a project that has Mathlib's tactics."""

from collections.abc import Iterator

from leansieve.search.builtin.view import Offer, View
from leansieve.search.mathlib import finite, functions, inequalities, normalising, special_functions

_RULES = (
    normalising.offers,
    inequalities.offers,
    finite.offers,
    functions.offers,
    special_functions.offers,
)


def offers(view: View) -> Iterator[Offer]:
    return (offer for rule in _RULES for offer in rule(view))
