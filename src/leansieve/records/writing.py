"""Writes rows as JSON Lines."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from xopen import xopen

from leansieve.system import LeansieveError, atomic_file
from leansieve.system.storage import naming_full_disk

COMPRESSIONS: dict[str, Literal["gz", "bz2", "xz", "zst"]] = {
    ".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst", ".zstd": "zst",
}  # fmt: skip


def kind_of_file(path: Path) -> str:
    """Its suffix, under that of its compression."""
    name = Path(path.name.lower())
    return (name.with_suffix("") if name.suffix in COMPRESSIONS else name).suffix


def require_json_lines(path: Path) -> None:
    if kind_of_file(path) in (".parquet", ".arrow", ".lean"):
        raise LeansieveError(f"{path}: output is JSON Lines; name it .jsonl or .jsonl.gz")


def json_line(row: Mapping[str, Any]) -> bytes:
    # A lone surrogate in a field that only passes through comes out as its JSON escape.
    text = json.dumps(row, ensure_ascii=False, default=str) + "\n"
    return text.encode("utf-8", "backslashreplace")


@contextmanager
def record_writer(path: Path) -> Iterator[Callable[[Mapping[str, Any]], object]]:
    """Writes atomically, and compresses if the name says so."""
    require_json_lines(path)
    with (
        atomic_file(path) as draft,
        xopen(draft, "wb", threads=0, format=COMPRESSIONS.get(path.suffix)) as file,
    ):

        def write(row: Mapping[str, Any]) -> None:
            with naming_full_disk(path):  # Here, or another output that is open would be named.
                file.write(json_line(row))

        yield write


def write_records(path: Path, rows: Iterable[Mapping[str, Any]]) -> int:
    with record_writer(path) as write:
        return sum(1 for _ in map(write, rows))
