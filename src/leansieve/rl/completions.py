"""Turns the arguments that TRL gives a reward function into Lean files and their statements."""

from collections.abc import Mapping, Sequence
from typing import Any

from leansieve.records import Row
from leansieve.records.columns import with_our_fields
from leansieve.records.row import MAX_LEAN_CHARACTERS
from leansieve.syntax.files.declarations import declarations
from leansieve.syntax.replies.assembling import file_in, whole_file
from leansieve.syntax.replies.fences import answer_in, lean_blocks, split_at_fences

STATEMENT_COLUMNS = ("statement", "formal_statement", "lean4_code", "header")


def attempts_in(
    prompts: Sequence[Any] | None,
    completions: Sequence[Any],
    columns: Mapping[str, Any],
    closed_only: bool,
    header: str = "",
) -> list[Row]:
    """A row for each completion. Its `lean` is empty if the completion holds no proof."""
    rows: list[Row] = []
    pairs = zip(prompts or [""] * len(completions), completions, strict=True)
    for number, (prompt, completion) in enumerate(pairs):
        given = {
            name: columns[name][number]
            for name in STATEMENT_COLUMNS
            if columns.get(name) is not None
        }
        statement = with_our_fields("the data set", given, header=header).get("statement") or ""
        lean = _file_of(prompt, completion, statement, closed_only)
        lean = lean.encode("utf-8", "replace").decode("utf-8")
        is_usable = len(lean) <= MAX_LEAN_CHARACTERS and declarations(lean)
        rows.append({"lean": lean if is_usable else "", "statement": statement})
    return rows


def _file_of(prompt: Any, completion: Any, statement: str, closed_only: bool) -> str:
    """A chat's proof, a whole file, or the rest of the file that the prompt began."""
    text = completion if isinstance(completion, str) else completion[-1].get("content") or ""
    if not isinstance(text, str):
        text = "".join(block.get("text", "") for block in text if block.get("type") == "text")
    start = prompt if isinstance(prompt, str) else ""
    parts, continuation = split_at_fences(start), split_at_fences(answer_in(text))[0]
    if len(parts) % 2 == 0:
        return whole_file(parts[-1].partition("\n")[2] + continuation, statement)
    if start.rstrip().endswith((":=", "by")) and not lean_blocks(text):
        return whole_file(start + continuation, statement)
    return file_in(text, statement, closed_only)
