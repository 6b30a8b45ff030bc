"""What one failure says about other attempts."""

import re
import zlib
from typing import NamedTuple

from leansieve.dataset.labels import kind_of, leaves_goals, outcome_of
from leansieve.lean.error_kinds import unknown_name
from leansieve.records import Row
from leansieve.syntax.tactics.proof import Proof
from leansieve.text.brackets import depths
from leansieve.text.lexer import code_tokens, texts_of
from leansieve.text.lines import lines_of

# A hypothesis that one theorem lacks may well exist in another.
_LEMMA = re.compile(r"(?!h)\S+[._]\S+")


class Fault(NamedTuple):
    opening: int | None = None
    """The hash of the file through its failing line. Whatever begins so fails too."""
    unknown_name: str | None = None


def openings(source: str) -> dict[int, int]:
    """By the last line of each, hashes of the code up to there. Comments and spacing are left out,
    and a line goes on while a bracket is open."""
    tokens = list(code_tokens(source))
    texts, found, running = texts_of(tokens), {}, 0
    open_after = list(depths(texts))
    for number, column, span in lines_of(source, tokens):
        line = " ".join([str(column), *texts[span.start : span.stop]])
        running = zlib.crc32(line.encode(errors="replace"), running)
        if open_after[span[-1]] <= 0 or span.stop == len(texts):
            found[number] = running
    return found


def _line_of_by(source: str) -> int:
    proof = Proof.of(source)
    return source.count("\n", 0, proof.theorem.proof[0].start if proof else len(source)) + 1


def fault_of(row: Row) -> Fault:
    line = row.get("error_line")
    if outcome_of(row) != "error" or not row.get("lean") or leaves_goals(row):
        return Fault()
    # What comes later can mend a line that does not parse, as in a file that was cut short.
    if row.get("parses") is False or kind_of(row) == "syntax":
        return Fault()
    # How deep a step runs depends on the `<;>` links that follow it.
    if "maximum recursion depth" in (row.get("error") or ""):
        return Fault()
    # Lean reports on a theorem's name what is wrong with its whole proof, such as a circular one.
    if line and line <= _line_of_by(row["lean"]) and kind_of(row) != "statement":
        line = None
    unknown = _LEMMA.fullmatch(unknown_name(row.get("error")) or "")
    later = (
        opening for number, opening in openings(row["lean"]).items() if line and number >= line
    )
    return Fault(next(later, None), unknown[0] if unknown else None)
