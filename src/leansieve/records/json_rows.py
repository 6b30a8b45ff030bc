"""Reads JSON objects one after another, be they on a line each, indented or in an array."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leansieve.records.row import MAX_ROW_CHARACTERS, Json
from leansieve.system import LeansieveError

MAX_NESTING = 100
_CHUNK = 1 << 20
# Files joined with `cat` carry their byte order marks along, and DOS ends a file with ^Z.
_BETWEEN_ROWS = re.compile(r"[\s,\ufeff\x1a]*")


def as_utf8(text: str, place: str) -> str:
    try:
        text.encode("utf-8")
    except UnicodeEncodeError:
        raise LeansieveError(f"{place}: not UTF-8 text; save the file as UTF-8") from None
    return text


def json_rows(path: Path, file: io.TextIOWrapper) -> Iterator[tuple[str, Json]]:
    decoder, text, in_array = json.JSONDecoder(), "", False
    start, end, line, count, read_for_row = 0, 0, 1, 0, 0
    while gap := _BETWEEN_ROWS.match(text, end):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        if text.startswith("]" if in_array else "[", start):
            in_array, end = not in_array, start + 1
            continue
        try:
            row, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise _too_deep(f"{path}:{line}") from None
        except ValueError as error:
            fault, held = getattr(error, "pos", start), len(text) - start
            # The white space before a row counts, so that an endless run of it is refused too.
            if max(held, read_for_row) >= MAX_ROW_CHARACTERS:
                raise LeansieveError(
                    f"{path}:{line}: over {MAX_ROW_CHARACTERS:,} characters"
                ) from None
            size = min(max(_CHUNK, held), MAX_ROW_CHARACTERS - held)
            # A fault on the last line may only be where the chunk ends.
            if text.find("\n", fault) < 0 and (more := file.read(size)):
                text, start, end = text[start:] + more, 0, 0
                read_for_row += len(more)
                continue
            if not held and not in_array:
                return
            later = text.count("\n", start, fault)
            cause = getattr(error, "msg", error), f" on line {line + later}" if later else ""
            raise LeansieveError(f"{path}:{line}: not valid JSON ({cause[0]}{cause[1]})") from None
        count, read_for_row = count + 1, 0
        place = f"{path}: row {count}" if in_array else f"{path}:{line}"
        as_utf8(text[start:end], place)
        if not isinstance(row, dict):
            raise LeansieveError(f"{path}:{line}: a row must be a JSON object")
        if end - start > 2 * MAX_NESTING and _nesting(row) > MAX_NESTING:
            raise _too_deep(place)
        yield place, row


def _nesting(row: Json) -> int:
    level: list[Any] = [row]
    depth = 0
    while level and depth <= MAX_NESTING:
        parts = (part.values() if isinstance(part, dict) else part for part in level)
        level = [value for values in parts for value in values if isinstance(value, dict | list)]
        depth += 1
    return depth


def _too_deep(place: str) -> LeansieveError:
    return LeansieveError(f"{place}: nested more than {MAX_NESTING} levels deep")
