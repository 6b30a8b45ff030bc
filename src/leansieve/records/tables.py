"""Reads CSV as spreadsheets save it, Parquet, and the Arrow files of `save_to_disk`."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from leansieve.records.json_rows import as_utf8
from leansieve.records.row import MAX_ROW_CHARACTERS, Json
from leansieve.system import LeansieveError

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20
_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}
_NUMBERS = ("error_line", "seconds", "p_valid", "length", "record_format")
_MOST_BLANK_LINES = 2_000_000
_BATCH_ROWS = 64


def csv_rows(
    path: Path, file: io.TextIOWrapper, known: Collection[str]
) -> Iterator[tuple[str, Json]]:
    """The header is the line that names the most columns that are `known`."""
    lines = _lines(path, file)
    opening = list(islice(lines, _TITLE_LINES))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))

    def promise(place: tuple[int, str]) -> tuple[int, int, int]:
        cells = [
            cell.strip().lower()
            for cell in next(csv.reader([opening[place[0]]], delimiter=place[1]))
        ]
        named = len(set(cells) & {name.lower() for name in known})
        return named, sum(map(bool, cells)) if named else 0, -place[0]

    places = [(n, mark) for n, line in enumerate(opening) if line.strip() for mark in _SEPARATORS]
    if not places:
        return
    skipped, separator = max(places, key=promise)
    is_spaced = f"{separator} " in opening[skipped]
    reader = csv.reader(
        chain(opening[skipped:], lines),
        delimiter=separator,
        skipinitialspace=is_spaced,
        strict=True,
    )
    line = skipped + 1
    try:
        names = [name.strip() for name in next(reader)]
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise LeansieveError(f"{path}:{line}: two columns are called `{twice[0]}`")
        line = skipped + reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise LeansieveError(
                    f"{path}:{line}: the row has more cells than the header has names"
                )
            if any(cell.strip() for cell in cells):
                pairs = zip_longest(names, cells, fillvalue="")
                yield f"{path}:{line}", {name: _typed(name, cell) for name, cell in pairs if name}
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise LeansieveError(f"{path}:{line}: not valid CSV ({error})") from None


def _lines(path: Path, file: io.TextIOWrapper) -> Iterator[str]:
    blank = 0
    for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS), ""), 1):
        blank = 0 if line.strip() else blank + 1
        if len(line) >= MAX_ROW_CHARACTERS or blank > _MOST_BLANK_LINES:
            raise LeansieveError(
                f"{path}:{number}: over {MAX_ROW_CHARACTERS:,} characters, "
                f"or {_MOST_BLANK_LINES:,} blank lines"
            )
        yield as_utf8(line, f"{path}:{number}").removesuffix("\x1a")


def _typed(name: str, cell: str) -> Any:
    """A cell that cannot be what its column needs stays text, and the row's check names it."""
    name = name.lower()
    if name == "valid":
        return _TRUTHS.get(cell.strip().lower(), cell.strip() or None)
    if name in _NUMBERS:
        with suppress(ValueError):
            number = float(cell.replace(",", "."))
            return int(number) if number.is_integer() else number
    return cell or None


def parquet_rows(path: Path) -> Iterator[tuple[str, Json]]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        yield from _numbered(path, file.iter_batches(_BATCH_ROWS))


def arrow_rows(path: Path) -> Iterator[tuple[str, Json]]:
    import pyarrow.ipc

    with pyarrow.OSFile(str(path)) as file:
        yield from _numbered(path, pyarrow.ipc.open_stream(file))


def _numbered(path: Path, batches: Iterable[Any]) -> Iterator[tuple[str, Json]]:
    rows = (row for batch in batches for row in batch.to_pylist())
    return ((f"{path}: row {number}", row) for number, row in enumerate(rows, 1))
