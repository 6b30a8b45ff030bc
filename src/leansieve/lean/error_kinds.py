"""Sorts Lean's errors into a few kinds, by their place and their words."""

import re

from leansieve.syntax.files.declarations import theorems
from leansieve.text.lines import line_start

_KINDS = {
    kind: re.compile(pattern, re.IGNORECASE)
    for kind, pattern in {
        "syntax": r"unexpected (token|end of input|identifier|syntax)|expected |unknown tactic"
        r"|unterminated|missing end of|invalid 'import'",
        "unknown_name": r"unknown (identifier|constant|namespace|module|package)|invalid field [`']"
        r"|object file .* does not exist",
        "unsolved_goals": r"unsolved goals",
        "no_goals": r"no goals",
        "resource_limit": r".*(deterministic\) timeout|maximum recursion|deep recursion)",
        "linarith_failed": r"n?linarith failed",
        "type_mismatch": r".*type mismatch|function expected|invalid (projection|field notation)"
        r"|invalid `⟨|invalid constructor",
        "missing_instance": r"failed to synthesize|typeclass instance",
        "tactic_failed": r".*(tactic|fail|made no progress|could not)",
    }.items()
}
_UNKNOWN_NAME = re.compile(r"unknown (?:identifier|constant) [`'](\S+)[`']", re.IGNORECASE)


def unknown_name(error: str | None) -> str | None:
    found = _UNKNOWN_NAME.search(error or "")
    return found[1] if found else None


def error_kind(source: str, error: str, line: int | None, column: int | None = None) -> str:
    """`statement` for an error in a theorem's own claim, which says nothing about its proof."""
    kind = next((kind for kind, words in _KINDS.items() if words.match(error.lstrip())), "other")
    if (
        line
        and (column is not None or kind != "unsolved_goals")
        and _in_claim(source, line, column)
    ):
        return "statement"
    return kind


def _in_claim(source: str, line: int, column: int | None) -> bool:
    """Without a column, as in imported labels, the line must hold no part of the proof."""
    if not 1 <= line <= source.count("\n") + 1:
        return False
    start, end = line_start(source, line), line_start(source, line + 1) - 1
    for theorem in theorems(source):
        if not theorem.signature:
            continue
        first = theorem.signature[0].start
        if column is not None:
            # A claim that is cut short fails at the `:=` after it.
            last = theorem.proof[0].start if theorem.proof else len(source)
            if first <= start + column <= last:
                return True
        elif first <= end and start < theorem.signature_end:
            return all(word.text in (":=", "by") for word in theorem.proof if word.start < end)
    return False
