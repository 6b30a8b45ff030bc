"""Gives rows our fields, from the columns that provers, servers and data sets write."""

import re
from collections.abc import Iterator, Mapping

from leansieve.records.row import MAX_LEAN_CHARACTERS, Json, Row
from leansieve.syntax.files.declarations import declarations
from leansieve.syntax.replies.assembling import file_in, header_for, under_header, whole_file
from leansieve.system import LeansieveError
from leansieve.text.header import header_end, imports_end, with_header

Fields = Mapping[str, str] | None
"""For a field of ours, the column that holds it."""

ATTEMPT_COLUMNS = ("code", "full_code", "proof", "full_proof", "formal_proof")
_STATEMENT_COLUMNS = ("lean4_code", "formal_statement")
_OURS = (*Row.__annotations__, "header")
KNOWN_COLUMNS = frozenset({*_OURS, *ATTEMPT_COLUMNS, *_STATEMENT_COLUMNS})


def unpacked(place: str, row: Json) -> Iterator[tuple[str, Json]]:
    """A request to Kimina's server holds many attempts, and so does a row of Goedel's records."""
    for column in ("snippets", "codes", "full_code") if "lean" not in row else ():
        if not isinstance(parts := row.get(column), list):
            continue
        if column != "full_code" and parts and all(isinstance(part, dict) for part in parts):
            for number, part in enumerate(parts, 1):
                name = {"id": part["custom_id"]} if "custom_id" in part else {}
                yield f"{place}, {column} {number}", name | part
            return
        if column == "full_code" and parts:
            lists = {k: v for k, v in row.items() if isinstance(v, list) and len(v) == len(parts)}
            for index in range(len(parts)):
                name = {"id": f"{row['id']}-{index}"} if "id" in row else {}
                one_attempt = {key: values[index] for key, values in lists.items()}
                yield f"{place}, attempt {index + 1}", row | one_attempt | name
            return
    yield place, row


def with_our_fields(place: str, row: Json, fields: Fields = None, header: str = "") -> Json:
    """A copy with `lean` and `statement` wherever the row can supply them. Its columns stay.

    `header` is for a text in other people's columns that has no imports and no header of its own.
    """
    row = renamed_columns(place, row, fields)
    if given := _text(row, "statement"):
        given = row["statement"] = under_header(given, _text(row, "header"))
    claim = next(filter(None, (_text(row, column) for column in _STATEMENT_COLUMNS)), "")
    has_imports = any(imports_end(_text(row, name)) for name in ("reply", *ATTEMPT_COLUMNS))
    is_bare = row.get("lean") is None and not (given or has_imports or imports_end(claim))
    header = _text(row, "header") or (header_for(claim, header) if is_bare else "")
    whole, lean = given or (claim and under_header(claim, header)), _text(row, "lean")
    if row.get("lean") is None and (found := _attempt(place, row, whole, header)) is not None:
        row["lean"] = found
    elif "lean" in (fields or ()) and whole and 0 < len(lean) <= MAX_LEAN_CHARACTERS:
        row["lean"] = lean if declarations(lean) else whole_file(lean, whole)
    if claim and row.get("statement") in (None, ""):
        row["statement"] = _stated(claim, header, _text(row, "lean"))
    return row


def renamed_columns(place: str, row: Json, fields: Fields) -> Json:
    spelled = {column.strip().lower(): column for column in row}
    found = {name: row[spelled[name]] for name in KNOWN_COLUMNS & spelled.keys() - row.keys()}
    for name, column in (fields or {}).items():
        if name not in KNOWN_COLUMNS:
            raise LeansieveError(f"--field {name}={column}: there is no field `{name}`")
        if column not in row and column.lower() not in spelled:
            raise LeansieveError(f"{place}: the row has no `{column}` ({columns_of(row)})")
        found[name] = row[column if column in row else spelled[column.lower()]]
    # A column in another letter case is ours, and would otherwise keep a stale copy of its value.
    kept = {k: v for k, v in row.items() if k in KNOWN_COLUMNS or k.strip().lower() not in found}
    return kept | found


def columns_of(row: Json) -> str:
    return f"its fields: {', '.join(map(str, list(row)[:12])) or 'none'}"


def _text(row: Json, column: str) -> str:
    text = row.get(column)
    return text if isinstance(text, str) and text.strip() else ""


def holds_no_proof(code: str) -> bool:
    """Goedel-Prover's scripts write these where they could extract none."""
    return code.strip() == "None" or code.startswith("**Error**")


def _attempt(place: str, row: Json, statement: str, header: str) -> str | None:
    texts = {column: text for column in ATTEMPT_COLUMNS if (text := _text(row, column))}
    if len(set(texts.values())) > 1:
        raise LeansieveError(
            f"{place}: `{'` and `'.join(texts)}` could each be the Lean file; choose one, as with "
            f"--field lean={next(iter(texts))}"
        )
    code = next(iter(texts.values()), "")
    if holds_no_proof(code):
        return ""
    if max(len(code), len(statement)) > MAX_LEAN_CHARACTERS:
        return code  # The row's check refuses it.
    if not code:
        if isinstance(row.get("reply"), str) and statement:
            return file_in(row["reply"], statement)
        # Provers leave the column empty when a reply held no proof.
        is_empty = any(c in row and not isinstance(row[c], list) for c in ATTEMPT_COLUMNS)
        # `prove` and `repair` write no file where they found no proof.
        return "" if is_empty or "proved" in row or "repaired" in row else None
    if imports_end(code):
        return code
    if statement and not declarations(code):
        return whole_file(code, statement)
    # Goedel-Prover-V2 stores each attempt without its header.
    is_stripped = "compilation_result" in row and re.search(r"_g\d+", str(row.get("name")))
    return with_header(code, header) if header or is_stripped else code


def _stated(claim: str, header: str, lean: str) -> str:
    """A claim comes after the row's header, or else after the attempt's."""
    if imports_end(claim) or len(lean) > MAX_LEAN_CHARACTERS:
        return under_header(claim, header)
    if not imports_end(header):
        header = f"{lean[: imports_end(lean)]}\n{header}" if header else lean[: header_end(lean)]
    return f"{header.strip()}\n\n{claim}".lstrip("\n")
