"""Progress bars and notes on standard error, results on standard output."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def bar(title: str, total: float | None = None, unit: str = "row", **options: Any) -> "tqdm[Any]":
    # A log file gets a line now and then, where a terminal gets a moving bar.
    interval = 0.2 if sys.stderr.isatty() else 15
    return tqdm(desc=title, total=total, unit=unit, mininterval=interval, **options)


def tracked(items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    return bar(title, total, iterable=items)


def say(result: str) -> None:
    """Results go to standard output."""
    tqdm.write(result, file=sys.stdout)
    sys.stdout.flush()
