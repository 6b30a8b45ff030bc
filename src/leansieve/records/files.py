"""Finds the files of an input, and reads rows from them as people save them."""

import io
import json
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import cast

from xopen import xopen

from leansieve.records.columns import KNOWN_COLUMNS, unpacked
from leansieve.records.json_rows import as_utf8, json_rows
from leansieve.records.row import MAX_ROW_CHARACTERS, Json, Row
from leansieve.records.tables import arrow_rows, csv_rows, parquet_rows
from leansieve.records.writing import kind_of_file
from leansieve.system import LeansieveError, note, read_json
from leansieve.system.outputs import files_under
from leansieve.system.storage import FileName

_DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", ".arrow", ".lean")
_UNFINISHED_WORK = (
    ".lock",
    ".draft",
    ".journal",
    ".scores",
    ".sqlite",
    ".sqlite-wal",
    ".sqlite-shm",
)
_SKIPPED_SHOWN = 5


def read_raw(path: Path, columns: Collection[str] = ()) -> Iterator[tuple[str, Json]]:
    """Each row with its place, `file:line`, for error messages. No field is checked.

    `columns` are names to know a table's header by, besides ours.
    """
    if not path.exists():
        raise LeansieveError(f"{path}: no such file or folder")
    if not (path.is_dir() or path.is_file()):
        raise LeansieveError(f"{path}: input is read twice, so it must be a file, not a pipe")
    files = data_files(path) if path.is_dir() else [path]
    if not files:
        raise LeansieveError(f"{path}: holds no {', '.join(_DATA_SUFFIXES)} file")
    for file in files:
        name = file.relative_to(path).as_posix() if path.is_dir() else path.name
        for place, row in _read_file(file, name, {*KNOWN_COLUMNS, *columns}):
            yield from unpacked(place, row)


def rows_in(path: Path) -> Iterator[Row]:
    """The rows of a file that we wrote, which need no checking."""
    return (cast(Row, row) for _, row in read_raw(path))


def keeps_every_row(source: FileName, shard: tuple[int, int]) -> bool:
    """Whether a command that only adds fields can write its output in the input's place."""
    return shard[1] == 1 and kind_of_file(Path(source)) not in (".csv", ".tsv")


def data_files(folder: Path) -> list[Path]:
    files = [file for file in files_under(folder) if file.suffix not in _UNFINISHED_WORK]
    # `save_to_disk` lists its tables, and leaves notes and caches beside them.
    saved = {file.parent for file in files if file.name == "dataset_info.json"}
    tables = {
        home / entry["filename"]
        for home in saved
        if (home / "state.json").is_file()
        for entry in read_json(home / "state.json").get("_data_files", ())
    }
    files = [
        file
        for file in files
        if file.name != "dataset_dict.json" and not _is_note(file, saved, tables)
    ]
    skipped = [file for file in files if kind_of_file(file) not in _DATA_SUFFIXES]
    hidden = sorted(
        path for home in {folder, *(f.parent for f in files)} for path in home.glob(".*")
    )
    if names := [path.relative_to(folder).as_posix() for path in (*skipped, *hidden)]:
        _tell_skipped(folder, len(names), ", ".join(names[:_SKIPPED_SHOWN]))
    return [file for file in files if kind_of_file(file) in _DATA_SUFFIXES]


def _is_note(file: Path, saved: set[Path], tables: set[Path]) -> bool:
    is_cache = file.suffix == ".arrow" and bool(tables) and file not in tables
    return file.parent in saved and (is_cache or file.name in ("dataset_info.json", "state.json"))


@cache  # An input is read several times.
def _tell_skipped(folder: Path, count: int, names: str) -> None:
    more = ", …" if count > _SKIPPED_SHOWN else ""
    note(f"{folder}: skipping {count} that are hidden or not data files ({names}{more})")


def _read_file(path: Path, name: str, columns: Collection[str]) -> Iterator[tuple[str, Json]]:
    try:
        if path.exists() and not path.is_file():
            raise LeansieveError(f"{path}: is a pipe or a device, and not a file")
        # By its number, a file has no name that xopen could trust over its content.
        with (
            path.open("rb") as named,
            open(named.fileno(), "rb", closefd=False) as file,
            cast(io.BufferedReader, xopen(file, "rb", threads=0)) as raw,
        ):
            start, kind = raw.peek(4)[:4], kind_of_file(path)
            # Bad bytes are kept for now, so that the error can name their line.
            text = io.TextIOWrapper(raw, json.detect_encoding(start), "surrogateescape")
            if start == b"PAR1" or kind == ".parquet":
                yield from parquet_rows(path)
            elif kind == ".arrow":
                yield from arrow_rows(path)
            elif kind == ".lean":
                if len(lean := text.read(MAX_ROW_CHARACTERS)) == MAX_ROW_CHARACTERS:
                    raise LeansieveError(f"{path}: over {MAX_ROW_CHARACTERS:,} characters")
                yield str(path), {"id": name, "lean": as_utf8(lean, str(path))}
            elif kind in (".csv", ".tsv") and not start.startswith(b'{"'):  # Not our own output.
                yield from csv_rows(path, text, columns)
            else:
                yield from json_rows(path, text)
    except LeansieveError:
        raise
    except MemoryError:
        raise LeansieveError(f"{path}: a row is too large for the memory") from None
    except Exception as error:  # The decompressors' and Arrow's errors share no base class.
        raise LeansieveError(f"{path}: cannot be read ({error})") from None
