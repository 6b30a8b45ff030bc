"""What there is to prove in a file of rows, or in a Lean file."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from leansieve.records import Row, read_raw
from leansieve.records.schema import checked
from leansieve.sources.statements import formal_text, name_of
from leansieve.syntax.declarations import Theorem, mentions_sorry, theorems
from leansieve.syntax.lexer import Token, tokens
from leansieve.system.errors import LeansieveError

_MODIFIERS = frozenset({"private", "protected", "noncomputable", "nonrec"})


@dataclass(frozen=True)
class Problem:
    """A file with a gap where one theorem's tactics go."""

    context: str
    """Imports, definitions and lemmas."""
    opening: str
    """The context and the theorem, through `:= by`."""
    closing: str
    """The `end` lines after the theorem."""
    indent: str

    @classmethod
    def of(cls, source: str) -> "Problem":
        """The last theorem. Earlier ones that rest on `sorry` would spoil its file, and go."""
        source = source.replace("\r\n", "\n")
        if not (found := theorems(source)):
            raise LeansieveError("it holds no theorem, lemma or example")
        words = [
            word
            for word in tokens(source)
            if word.kind != "space" and (word.kind != "comment" or word.text.startswith("/--"))
        ]
        starts = [_decorated_start(source, words, theorem) for theorem in found]
        last, context = found[-1], _without_unproved(source[: starts[-1]], found, starts)
        ends = [line for line in source[last.end :].split("\n") if line.split()[:1] == ["end"]]
        line = (context + source[starts[-1] : last.start]).rpartition("\n")[2]
        return cls(
            context,
            f"{context}{source[starts[-1] : last.signature_end]} := by",
            "".join(f"\n{end}\n" for end in ends),
            " " * (len(line) - len(line.lstrip(" ")) + 2),
        )

    @property
    def statement(self) -> str:
        return f"{self.opening} sorry\n"

    def file(self, lines: list[str]) -> str:
        proof = "".join(f"{self.indent}{line}\n" for line in lines)
        return f"{self.opening}\n{proof}{self.closing}"


def _without_unproved(context: str, found: list[Theorem], starts: list[int]) -> str:
    gone: set[str] = set()
    kept, position = [], 0
    for theorem, start, following in zip(found, starts, starts[1:], strict=False):
        words = {part for word in theorem.proof for part in word.text.split(".")}
        if words & {"sorry", "admit", *gone}:
            gone.add((theorem.name or "example").rpartition(".")[2])
            kept.append(context[position:start].rstrip(" "))
            # An indented `@[simp]` or `open … in` before the next one reads as part of this proof.
            position = min(theorem.end, following)
            while context.startswith("\n", position):
                position += 1
    return "".join([*kept, context[position:]])


def _decorated_start(source: str, words: list[Token], theorem: Theorem) -> int:
    """Where a theorem begins, with its modifiers, attributes, docstring and `… in` lines."""
    start = theorem.start
    while before := bisect_left(words, start, key=lambda word: word.start):
        last = words[before - 1]
        if last.text in _MODIFIERS or last.kind == "comment":
            start = last.start
        elif last.text == "in":
            start = source.rfind("\n", 0, last.start) + 1
        elif last.text == "]" and source.startswith("@[", at := _opener(words, before - 1) - 1):
            start = at
        else:
            break
    return start


def _opener(words: list[Token], closer: int) -> int:
    """Where the `[` stands that the word at `closer` closes."""
    depth = 0
    for index in range(closer, -1, -1):
        depth += (words[index].text == "]") - (words[index].text == "[")
        if depth == 0:
            return words[index].start
    return 0


def problem_rows(path: Path) -> Iterator[Row]:
    """Rows with a `statement`. A Lean file gives one for each theorem that holds a `sorry`."""
    return checked(_rows(path), required=("statement",))


def _rows(path: Path) -> Iterator[tuple[str, Row]]:
    for place, row in read_raw(path):
        if row.keys() == {"id", "lean"} and ".lean" in str(row["id"]).lower():
            text = row["lean"]
            for number, theorem in enumerate(theorems(text), 1):
                if mentions_sorry(text[theorem.signature_end : theorem.end]):
                    name = f"{row['id']}:{theorem.name or number}"
                    yield place, {"id": name, "statement": text[: theorem.end]}
        else:
            own = {"id": row.get("id", name_of(row)), "statement": formal_text(row, place)}
            yield place, row | own
