"""Makes a gap in a file, where the proof of its last theorem goes."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

from .brackets import length_before
from .declarations import Theorem, theorems
from .lexer import Token, texts_of, tokens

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
    def of(cls, source: str) -> Self | None:
        """The last theorem. Earlier ones that rest on `sorry` would spoil its file, and go."""
        source = source.replace("\r\n", "\n")
        if not (found := theorems(source)):
            return None
        words = [w for w in tokens(source) if w.kind != "comment" or w.text.startswith("/--")]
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
        elif last.text == "]":
            inside = length_before(texts_of(reversed(words[: before - 1])), pairs="][")
            at = words[max(before - 2 - inside, 0)].start - 1
            if not source.startswith("@[", at):
                break
            start = at
        else:
            break
    return start
