"""Applies a source's `limit` and `sample`."""

import heapq
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

from leansieve.recipes.schema import Source
from leansieve.system.storage import digest

Item = TypeVar("Item")


def chosen(
    items: Iterable[Item], source: Source, seed: int, content: Callable[[Item], Any]
) -> Iterable[Item]:
    """By a hash of the content, so that a larger sample holds the smaller one and its labels."""
    items = islice(items, source.limit)
    if source.sample is None:
        return items
    drawn = heapq.nsmallest(
        source.sample, enumerate(items), key=lambda pair: digest(seed, content(pair[1]))
    )
    return (item for _, item in sorted(drawn, key=lambda pair: pair[0]))
