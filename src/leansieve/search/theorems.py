"""What there is to prove in a file of rows, or in a Lean file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from leansieve.errors import LeansieveError
from leansieve.model.lexer import code_tokens, tokens
from leansieve.outline import Theorem, mentions_sorry, theorems
from leansieve.records import Row, read_raw
from leansieve.records.schema import checked
from leansieve.sources.statements import formal_text, name_of

_MODIFIERS = frozenset({"private", "protected", "noncomputable", "nonrec"})


@dataclass(frozen=True)
class Problem:
    """A file with a gap where one theorem's tactics go."""

    opening: str
    """Through `:= by`."""
    closing: str
    """The `end` lines after the theorem."""
    theorem_start: int

    @classmethod
    def of(cls, source: str) -> "Problem":
        """The last theorem. Earlier ones that rest on `sorry` would spoil its file, and go."""
        source = source.replace("\r\n", "\n")
        found = theorems(source)
        if not found:
            raise LeansieveError("it holds no theorem, lemma or example")
        last = found[-1]
        lead = _without_unproved(source[: last.start], found[:-1])
        closing = [line for line in source[last.end :].split("\n") if line.split()[:1] == ["end"]]
        opening = f"{lead}{source[last.start : last.signature_end]} := by"
        return cls(opening, "".join(f"\n{line}\n" for line in closing), len(lead))

    @property
    def statement(self) -> str:
        return f"{self.opening} sorry\n"

    @property
    def context(self) -> str:
        """Imports, definitions and lemmas."""
        return self.opening[: _decorated_start(self.opening, self.theorem_start)]

    def file(self, lines: list[str]) -> str:
        line = self.opening[self.opening.rfind("\n", 0, self.theorem_start) + 1 :]
        indent = " " * (len(line) - len(line.lstrip(" ")) + 2)
        return "".join([self.opening, "\n", *(f"{indent}{own}\n" for own in lines), self.closing])


def _without_unproved(source: str, found: list[Theorem]) -> str:
    gone: set[str] = set()
    kept, position = [], 0
    for theorem in found:
        text = source[theorem.start : theorem.end]
        words = {part for word in theorem.proof for part in word.text.split(".")}
        if mentions_sorry(text) or words & gone:
            gone.add((theorem.name or "example").rpartition(".")[2])
            kept.append(source[position : max(position, _decorated_start(source, theorem.start))])
            position = len(source) - len(source[_bare_end(source, theorem) :].lstrip("\n"))
    return "".join([*kept, source[position:]])


def _bare_end(source: str, theorem: Theorem) -> int:
    """An indented `@[simp]` before the next declaration is not this one's."""
    marks = (word.start for word in theorem.proof if source.startswith("@[", word.start))
    return next(marks, theorem.end)


def _decorated_start(source: str, start: int) -> int:
    """Where a declaration begins, with its modifiers, attributes, docstring and `… in` lines."""
    while True:
        words = [
            word
            for word in tokens(source[:start])
            if word.kind != "space" and (word.kind != "comment" or word.text.startswith("/--"))
        ]
        last = words[-1] if words else None
        if last and (last.text in _MODIFIERS or last.kind == "comment"):
            start = last.start
        elif last and last.text == "in":
            start = source.rfind("\n", 0, last.start) + 1
        elif last and last.text == "]" and _is_attribute(source[:start]):
            start = source.rindex("@[", 0, start)
        else:
            return start


def _is_attribute(text: str) -> bool:
    depth = 0
    for word in reversed(list(code_tokens(text))):
        depth += (word.text == "]") - (word.text == "[")
        if depth == 0:
            return text[word.start - 1 : word.start] == "@"
    return False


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
