"""Checks the fields that we know. A row stays a plain dict, so that the others pass through."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from leansieve.records.columns import Fields, columns_of, with_our_fields
from leansieve.records.files import read_raw
from leansieve.records.row import MAX_LEAN_CHARACTERS, Json, Row
from leansieve.syntax.files.declarations import opening
from leansieve.system import FileName, LeansieveError, describe, digest
from leansieve.system.on_disk import KeySet

RECORD_FORMAT = 1
GOEDEL_SUFFIX = re.compile(r"(_g\d+|_corr\d+)+$")


class _Fields(BaseModel):
    model_config = ConfigDict(strict=True)

    id: str | int | None = None
    lean: str | None = Field(None, max_length=MAX_LEAN_CHARACTERS)
    statement: str | None = Field(None, max_length=MAX_LEAN_CHARACTERS)
    problem: str | int | float | None = None
    group: str | int | float | None = None
    valid: bool | None = None
    outcome: str | None = None
    error: str | None = None
    error_line: int | None = None
    seconds: float | None = Field(None, ge=0, allow_inf_nan=False)
    p_valid: float | None = Field(None, ge=0, le=1)
    record_format: int | None = None


def read_records(
    path: FileName, required: Sequence[str] = ("lean",), *, fields: Fields = None, header: str = ""
) -> Iterator[Row]:
    """Streams the rows of a file or folder, each checked and with a unique `id`."""
    return checked(read_mapped(Path(path), fields, header), required)


def read_mapped(path: Path, fields: Fields, header: str = "") -> Iterator[tuple[str, Json]]:
    """Rows with our fields, not yet checked."""
    rows = read_raw(path, list((fields or {}).values()))
    return ((place, with_our_fields(place, row, fields, header)) for place, row in rows)


def read_shard(
    path: FileName, shard: tuple[int, int], fields: Fields = None, header: str = ""
) -> Iterator[Row]:
    """`(i, n)` is the i-th of n parts, by a hash of the id."""
    index, shards = shard
    if not 0 <= index < shards:
        raise LeansieveError(f"shard {index}/{shards}: shards count from 0, as in 0/4 to 3/4")
    rows = read_records(path, fields=fields, header=header)
    return (r for r in rows if shards == 1 or int(digest(str(r["id"])), 16) % shards == index)


def checked(
    rows: Iterable[tuple[str, Json]], required: Sequence[str] = ("lean",), unique: bool = True
) -> Iterator[Row]:
    """Without `unique`, the ids that are given may repeat."""
    taken = KeySet()
    copies: dict[str, int] = {}
    for place, row in rows:
        _check(place, row, required)
        if row.get("id") in (None, ""):
            # Not by a statement that we made, so that ids stay what they were without it.
            given = None if "formal_statement" in row and row.get("lean") else row.get("statement")
            derived = digest(row.get("lean"), given, row.get("problem"))[:16]
            name = derived
            while not taken.add(name):
                copies[derived] = copies.get(derived, 1) + 1
                name = f"{derived}-{copies[derived]}"
            row = {"id": name} | {key: value for key, value in row.items() if key != "id"}
        elif not taken.add(str(row["id"])) and unique:
            raise LeansieveError(f"{place}: the id {row['id']!r} is used twice")
        yield cast(Row, row)


def _check(place: str, row: Json, required: Sequence[str]) -> None:
    _undo_table_types(row)
    for name in required:
        if row.get(name) is None:
            raise LeansieveError(
                f"{place}: the row has no `{name}` ({columns_of(row)}); name its column with "
                f"--field {name}=COLUMN"
            )
    try:
        _Fields.model_validate(row)
    except ValidationError as error:
        raise LeansieveError(f"{place}: {describe(error)}") from None
    if (row.get("record_format") or 0) > RECORD_FORMAT:
        raise LeansieveError(f"{place}: written by a newer leansieve; upgrade to read it")


def _undo_table_types(row: Json) -> None:
    """pandas writes a gap as NaN, and a column with gaps as floats."""
    for name in _Fields.model_fields:
        value = row.get(name)
        if isinstance(value, float) and math.isnan(value):
            row[name] = None
    if isinstance(line := row.get("error_line"), float) and line.is_integer():
        row["error_line"] = int(line)
    if row.get("valid") in (0, 1):
        row["valid"] = bool(row["valid"])


def problem_of(row: Row) -> str:
    """The theorem that a row attempts: its `problem`, else its statement or name, else itself."""
    if row.get("problem") not in (None, ""):
        return str(row["problem"])
    return (
        digest(row["statement"])[:16] if row.get("statement") else _name_of(row) or str(row["id"])
    )


def _name_of(row: Mapping[str, Any]) -> str:
    """Goedel-Prover's files name the problem, and V2's add the numbers of the sample and round."""
    is_goedels = "name" in row and ("code" in row or "full_code" in row)
    return GOEDEL_SUFFIX.sub("", str(row["name"] or "")) if is_goedels else ""


def group_of(row: Row) -> str:
    return problem_of(row) if row.get("group") in (None, "") else str(row["group"])


def theorem_of(row: Row) -> str:
    """Rows that name no problem are one theorem if their text agrees up to the proof."""
    if (
        row.get("problem") in (None, "")
        and row.get("lean")
        and not (row.get("statement") or _name_of(row))
    ):
        return problem_of(row | {"statement": opening(row["lean"]) or ""})
    return problem_of(row)
