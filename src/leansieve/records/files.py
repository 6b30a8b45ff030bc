"""Reads rows from files as people save them, and writes JSON Lines."""

import io
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from xopen import xopen

from leansieve.records.row import Json, Row
from leansieve.system import LeansieveError, atomic_file

MAX_ROW_CHARACTERS = 64_000_000
_CHUNK = 1 << 20
# Files joined with `cat` carry their byte order marks along, and DOS ends a file with ^Z.
_BETWEEN_ROWS = re.compile(r"[\s,\ufeff\x1a]*")
_DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet", ".lean")


def read_raw(path: Path) -> Iterator[tuple[str, Json]]:
    """Each row with its place, `file:line`, for error messages. No field is checked."""
    if not path.exists():
        raise LeansieveError(f"{path}: no such file or folder")
    if not path.is_dir():
        if not path.is_file():
            raise LeansieveError(f"{path}: input is read twice, so it must be a file, not a pipe")
        yield from _read_file(path, path.name)
        return
    files = data_files(path)
    if not files:
        raise LeansieveError(f"{path}: holds no {', '.join(_DATA_SUFFIXES)} file")
    for file in files:
        yield from _read_file(file, file.relative_to(path).as_posix())


def rows_in(path: Path) -> Iterator[Row]:
    """The rows of a file that we wrote, which need no checking."""
    return (cast(Row, row) for _, row in read_raw(path))


def data_files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and _kind(file) in _DATA_SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def _kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_file(path: Path, name: str) -> Iterator[tuple[str, Json]]:
    try:
        # By its number, a file has no name that xopen could trust over its content.
        with (
            path.open("rb") as named,
            open(named.fileno(), "rb", closefd=False) as file,
            cast(io.BufferedReader, xopen(file, "rb", threads=0)) as raw,
        ):
            start = raw.peek(4)[:4]
            # Bad bytes are kept for now, so that the error can name their line.
            text = io.TextIOWrapper(raw, json.detect_encoding(start), "surrogateescape")
            if start == b"PAR1" or _kind(path) == ".parquet":
                yield from _read_parquet(path)
            elif _kind(path) == ".lean":
                yield str(path), {"id": name, "lean": _utf8(text.read(), str(path))}
            else:
                yield from _read_json(path, text)
    except LeansieveError:
        raise
    except Exception as error:  # The decompressors' and Arrow's errors share no base class.
        raise LeansieveError(f"{path}: cannot be read ({error})") from None


def _utf8(text: str, place: str) -> str:
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        raise LeansieveError(f"{place}: not UTF-8 text; save the file as UTF-8") from None
    return text


def _read_json(path: Path, file: io.TextIOWrapper) -> Iterator[tuple[str, Json]]:
    """Objects one after another, be they on a line each, indented or in an array."""
    decoder, text, in_array = json.JSONDecoder(), "", False
    start, end, line, count = 0, 0, 1, 0
    while gap := _BETWEEN_ROWS.match(text, end):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        if text.startswith("]" if in_array else "[", start):
            in_array, end = not in_array, start + 1
            continue
        try:
            row, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            fault, held = getattr(error, "pos", start), len(text) - start
            if held >= MAX_ROW_CHARACTERS:
                raise LeansieveError(
                    f"{path}:{line}: over {MAX_ROW_CHARACTERS:,} characters"
                ) from None
            # A fault on the last line may only be where the chunk ends.
            if text.find("\n", fault) < 0 and (more := file.read(max(_CHUNK, held))):
                text, start, end = text[start:] + more, 0, 0
                continue
            if not held and not in_array:
                return
            later = text.count("\n", start, fault)
            cause = f"{getattr(error, 'msg', error)}" + (
                f" on line {line + later}" if later else ""
            )
            raise LeansieveError(f"{path}:{line}: not valid JSON ({cause})") from None
        count += 1
        place = f"{path}: row {count}" if in_array else f"{path}:{line}"
        _utf8(text[start:end], place)
        if not isinstance(row, dict):
            raise LeansieveError(f"{path}:{line}: a row must be a JSON object")
        yield place, row


def _read_parquet(path: Path) -> Iterator[tuple[str, Json]]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        rows = (row for batch in file.iter_batches(1024) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield f"{path}: row {number}", row


def _line(row: Mapping[str, Any]) -> bytes:
    # A lone surrogate in a field that only passes through comes out as its JSON escape.
    text = json.dumps(row, ensure_ascii=False, default=str) + "\n"
    return text.encode("utf-8", "backslashreplace")


@contextmanager
def record_writer(path: Path) -> Iterator[Callable[[Mapping[str, Any]], object]]:
    """Writes JSON Lines atomically, gzipped if the name ends in `.gz`."""
    if _kind(path) in (".parquet", ".lean"):
        raise LeansieveError(f"{path}: output is JSON Lines; name it .jsonl or .jsonl.gz")
    with (
        atomic_file(path) as draft,
        xopen(draft, "wb", threads=0, format="gz" if path.suffix == ".gz" else None) as file,
    ):
        yield lambda row: file.write(_line(row))


def write_records(path: Path, rows: Iterable[Mapping[str, Any]]) -> int:
    with record_writer(path) as write:
        return sum(1 for _ in map(write, rows))


class Journal:
    """Rows appended as work finishes, so that a killed job can go on where it stopped.

    `job` identifies the inputs and options: a journal left by another job is started afresh.
    """

    def __init__(self, path: Path, job: str) -> None:
        self.path = path
        self._lock = threading.Lock()
        head = _line({"journal_format": 1, "job": job})
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b") as file:
            whole = len(head) if file.readline() == head else 0
            if whole:
                whole += sum(len(line) for line in file if line.endswith(b"\n"))
            file.seek(whole)
            file.truncate()
            if not whole:
                file.write(head)

    def __iter__(self) -> Iterator[Json]:
        with self.path.open("rb") as file:
            file.readline()
            yield from map(json.loads, file)

    def append(self, *rows: Mapping[str, Any]) -> None:
        with self._lock, self.path.open("ab") as file:
            file.write(b"".join(map(_line, rows)))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
