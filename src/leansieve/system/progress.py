"""Progress bars and notes on standard error, results on standard output."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


stage_log = logging.Logger("leansieve.stage")
"""What a stage did, for the shipped folder. It must name no local path."""


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    """The file is made by the first entry, and a resumed stage adds to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    stage_log.addHandler(handler)
    try:
        yield
    finally:
        stage_log.removeHandler(handler)
        handler.close()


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
