"""Reads rows from files as people save them, and writes JSON Lines."""

import gzip
import io
import json
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

import ijson

from leansieve.system.errors import LeansieveError
from leansieve.system.storage import atomic_file, encoding_of

Row = dict[str, Any]

MAX_LINE_CHARACTERS = 64_000_000
_DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet", ".lean")


def read_raw(path: Path) -> Iterator[tuple[str, Row]]:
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
    return (row for _, row in read_raw(path))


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


def _read_file(path: Path, name: str) -> Iterator[tuple[str, Row]]:
    try:
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
        if is_parquet or _kind(path) == ".parquet":
            yield from _read_parquet(path)
        elif _kind(path) == ".lean":
            with _open_text(path) as text:
                yield str(path), {"id": name, "lean": _utf8(text.read(), str(path))}
        else:
            for place, value in _read_json(path):
                if not isinstance(value, dict):
                    raise LeansieveError(f"{place}: a row must be a JSON object")
                yield place, value
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise LeansieveError(f"{path}: cannot be read ({error})") from None


@contextmanager
def _open_text(path: Path) -> Iterator[IO[str]]:
    with ExitStack() as stack:
        raw = cast(IO[bytes], stack.enter_context(path.open("rb")))
        is_gzip = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        if is_gzip:
            raw = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=raw)))
        encoding = encoding_of(raw.read(2))
        raw.seek(0)
        # Bad bytes are kept for now, so that the error can name their line.
        yield io.TextIOWrapper(raw, encoding, "surrogateescape")


def _utf8(text: str, place: str) -> str:
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        raise LeansieveError(f"{place}: not UTF-8 text; save the file as UTF-8") from None
    return text


def _read_json(path: Path) -> Iterator[tuple[str, Any]]:
    with _open_text(path) as text:
        start = text.read(4096).lstrip()
        text.seek(0)
        if start.startswith("["):
            yield from _read_array(path, text)
        elif start.startswith("{\n"):
            yield from _read_indented(path, text.read())
        else:
            yield from _read_lines(path, text)


def _read_lines(path: Path, text: IO[str]) -> Iterator[tuple[str, Any]]:
    lines = iter(lambda: text.readline(MAX_LINE_CHARACTERS), "")
    for number, line in enumerate(lines, 1):
        place = f"{path}:{number}"
        if len(line) >= MAX_LINE_CHARACTERS:
            raise LeansieveError(f"{place}: longer than {MAX_LINE_CHARACTERS:,} characters")
        # Files joined with `cat` carry their byte order marks along.
        if line := line.lstrip("\ufeff").strip().removesuffix("\x1a"):
            try:
                yield place, json.loads(_utf8(line, place))
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                raise LeansieveError(f"{place}: not valid JSON ({cause})") from None


def _read_indented(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    """Pretty-printed objects one after another, as `jq .` writes them."""
    decoder, position, line = json.JSONDecoder(), 0, 1
    while (start := text.find("{", position)) >= 0 and not text[position:start].strip():
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise LeansieveError(f"{path}:{error.lineno}: not valid JSON ({error.msg})") from None
        _utf8(text[start:position], f"{path}:{line}")
        yield f"{path}:{line}", value
        line += text.count("\n", start, position)
    if text[position:].strip():
        raise LeansieveError(f"{path}:{line}: not valid JSON (text follows the object)")


class _Utf8Reader:
    def __init__(self, text: IO[str], place: str) -> None:
        self._text, self._place = text, place

    def read(self, size: int) -> bytes:
        return _utf8(self._text.read(size), self._place).encode("utf-8")


def _read_array(path: Path, text: IO[str]) -> Iterator[tuple[str, Any]]:
    done = 0
    try:
        for value in ijson.items(_Utf8Reader(text, str(path)), "item", use_float=True):
            done += 1
            yield f"{path}: row {done}", value
    except (ijson.JSONError, UnicodeDecodeError):
        # The streaming parser knows no line numbers, and refuses the NaN that Python writes.
        text.seek(0)
        try:
            values = json.load(text)
        except json.JSONDecodeError as error:
            raise LeansieveError(f"{path}:{error.lineno}: not valid JSON ({error.msg})") from None
        for number, value in enumerate(values[done:], done + 1):
            yield f"{path}: row {number}", value


def _read_parquet(path: Path) -> Iterator[tuple[str, Row]]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            rows = (row for batch in file.iter_batches(1024) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{path}: row {number}", row
    except pyarrow.ArrowException as error:
        raise LeansieveError(f"{path}: not a readable Parquet file ({error})") from None


def _line(row: Row) -> bytes:
    # A lone surrogate in a field that only passes through comes out as its JSON escape.
    text = json.dumps(row, ensure_ascii=False, default=str) + "\n"
    return text.encode("utf-8", "backslashreplace")


def write_records(path: Path, rows: Iterable[Row]) -> int:
    """Writes JSON Lines atomically, gzipped if the name ends in `.gz`. Returns the count."""
    if _kind(path) in (".parquet", ".lean"):
        raise LeansieveError(f"{path}: output is JSON Lines; name it .jsonl or .jsonl.gz")
    count = 0
    with atomic_file(path) as draft, ExitStack() as stack:
        file = cast(IO[bytes], stack.enter_context(draft.open("wb")))
        if path.suffix == ".gz":
            zipped = gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0)
            file = cast(IO[bytes], stack.enter_context(zipped))
        for row in rows:
            file.write(_line(row))
            count += 1
    return count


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

    def __iter__(self) -> Iterator[Row]:
        with self.path.open("rb") as file:
            file.readline()
            yield from map(json.loads, file)

    def append(self, *rows: Row) -> None:
        with self._lock, self.path.open("ab") as file:
            file.write(b"".join(map(_line, rows)))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
