"""Statements in the shapes that people publish them in, as our `statement` field."""

import re
from collections.abc import Iterator
from pathlib import Path

from leansieve.records import Fields, Json, read_raw
from leansieve.records.columns import ATTEMPT_COLUMNS, columns_of, renamed_columns
from leansieve.syntax.files.declarations import theorems
from leansieve.syntax.files.goals import as_problem, provable_in
from leansieve.syntax.replies.assembling import header_for, under_header
from leansieve.system import LeansieveError, note
from leansieve.text.header import MATHLIB_HEADER, imports_end
from leansieve.text.lexer import tokens

_FORMAL = ("statement", "lean4_code", "formal_statement", "lean", *ATTEMPT_COLUMNS)
_INFORMAL = (
    *("informal", "informal_statement", "natural_language_statement", "informal_prefix"),
    "informal_stmt",
)
_DECLARATION = re.compile(r":=|\b(theorem|lemma)\s+\S+\s*[:({\[]|\bexample\s*[:({\[]")
_NAMES = ("id", "name", "problem_id", "uuid")


def formal_text(row: Json, place: str, usual_header: str = MATHLIB_HEADER) -> str:
    """The Lean in a row of any known shape, with the row's own header if it has one."""
    for name in _FORMAL:
        text = row.get(name)
        if isinstance(text, str) and (text.strip() or name == "lean"):
            if name == "lean":
                return text
            if isinstance(header := row.get("header"), str) and header.strip():
                return under_header(text, header)
            is_whole = name == "statement" or imports_end(text)
            return text if is_whole else header_for(text, usual_header) + text
    raise LeansieveError(
        f"{place}: no Lean text in any of {', '.join(_FORMAL)} ({columns_of(row)}); name its "
        "column with --field lean=COLUMN"
    )


def informal_text(row: Json, formal: str = "") -> str:
    """The problem in words: its own field, else the theorem's docstring."""
    for name in _INFORMAL:
        if isinstance(text := row.get(name), str) and text.strip():
            return text.strip().removeprefix("/--").removesuffix("-/").strip()
    if "/-" not in formal:
        return ""
    found = theorems(formal)
    before = formal[: found[-1].start] if found else ""
    notes = [text for kind, text, _ in tokens(before) if kind == "comment" and text[0] == "/"]
    return notes[-1][2:-2].strip("-! \n") if notes else ""


def name_of(row: Json) -> str | None:
    return next((str(row[name]) for name in _NAMES if row.get(name) not in (None, "")), None)


def is_lean_file(row: Json) -> bool:
    return row.keys() == {"id", "lean"} and ".lean" in str(row["id"]).lower()


def statement_rows(path: Path, fields: Fields = None) -> Iterator[tuple[str, Json]]:
    """Rows with `statement`, from any known shape. A `.lean` file gives one for each theorem."""
    skipped = []
    for place, raw in read_raw(path, list((fields or {}).values())):
        if is_lean_file(raw):
            yield from ((place, statement) for statement in _each_theorem(raw["id"], raw["lean"]))
        elif path.is_dir() and not any(map(_is_formal, raw.values())):
            skipped += [place]
        else:
            yield place, as_statement(renamed_columns(place, raw, fields), place)
    if skipped:
        note(f"{path}: skipping {len(skipped)} rows that hold no Lean, such as {skipped[0]}")


def _is_formal(value: object) -> bool:
    """A benchmark's folder may hold a table about its problems. One with Lean in it must be read."""
    return bool(_DECLARATION.search(str(value)))


def as_statement(row: Json, place: str) -> Json:
    text = formal_text(row, place)
    return row | {
        "id": row.get("id", name_of(row)),
        "statement": text if row.get("statement") else as_problem(text) or text,
        "informal": informal_text(row, text),
    }


def _each_theorem(file: str, text: str) -> Iterator[Json]:
    position = 0
    for number, theorem in enumerate(provable_in(text), 1):
        yield {
            "id": f"{file}:{theorem.name or number}",
            "statement": f"{text[theorem.start : theorem.signature_end]} := by sorry\n",
            "informal": informal_text({}, text[position : theorem.end]),
        }
        position = theorem.end
