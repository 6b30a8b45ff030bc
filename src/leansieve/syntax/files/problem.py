"""Makes a gap in a file, where the proof of one of its goals goes."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self

from ...text.brackets import length_before
from ...text.lexer import Token, texts_of, tokens
from .commands import MODIFIERS, commands
from .declarations import Declaration, declarations
from .goals import claims_in, goals_of, provable_in, with_sorry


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
        """The last theorem, or an open instance or definition after it."""
        source = source.replace("\r\n", "\n")
        found = provable_in(source)
        return cls.at(source, found[-1]) if found else None

    @classmethod
    def at(cls, source: str, goal: Declaration) -> Self:
        """Earlier goals that rest on `sorry` would spoil its file, and go."""
        claims = set(claims_in(source))
        found = [d for d in declarations(source) if d.start <= goal.start]
        starts = decorated_starts(source, found)
        context = _without_unproved(source[: starts[-1]], found, starts, claims)
        line = (context + source[starts[-1] : goal.start]).rpartition("\n")[2]
        return cls(
            context,
            f"{context}{source[starts[-1] : goal.signature_end]} := by",
            "".join(f"\n{end}\n" for end in _ends_after(source, goal)),
            " " * (len(line) - len(line.lstrip(" ")) + 2),
        )

    @property
    def statement(self) -> str:
        return f"{self.opening} sorry\n{self.closing}"

    def file(self, lines: list[str]) -> str:
        proof = "".join(f"{self.indent}{line}\n" for line in lines)
        return f"{self.opening}\n{proof}{self.closing}"


def left_open(source: str) -> str:
    """A statement that Lean can read, also from a file that is cut off or that holds an attempt."""
    source = source.replace("\r\n", "\n")
    goals = goals_of(source)
    if (
        len(goals) == 1
        and goals[0].is_theorem
        and set(texts_of(goals[0].proof)) - {":=", "by", "sorry"}
    ):
        return Problem.at(source, goals[0]).statement
    return with_sorry(source)


def _ends_after(source: str, goal: Declaration) -> list[str]:
    """Those that close a scope which the goal stands in."""
    ends, depth = [], 0
    for command in commands(source):
        if command.words[0].start >= goal.end:
            depth += command.keyword in ("namespace", "section", "mutual")
            if command.keyword == "end":
                ends += [] if depth else [source[command.words[0].start : command.words[-1].end]]
                depth = max(0, depth - 1)
    return ends


def _without_unproved(
    context: str, found: list[Declaration], starts: list[int], claims: set[Declaration]
) -> str:
    gone: set[str] = set()
    kept, position = [], 0
    for theorem, start, following in zip(found, starts, starts[1:], strict=False):
        words = {part for word in theorem.proof for part in word.text.split(".")}
        if (theorem.is_theorem or theorem in claims) and words & {"sorry", "admit", *gone}:
            gone.add(theorem.short_name or "example")
            kept.append(context[position:start].rstrip(" "))
            # An indented `@[simp]` or `open … in` before the next one reads as part of this proof.
            position = min(theorem.end, following)
            while context.startswith("\n", position):
                position += 1
    return "".join([*kept, context[position:]])


def decorated_starts(source: str, found: list[Declaration]) -> list[int]:
    words = [w for w in tokens(source) if w.kind != "comment" or w.text.startswith("/--")]
    return [_decorated_start(source, words, declaration) for declaration in found]


def _decorated_start(source: str, words: list[Token], theorem: Declaration) -> int:
    """Where a theorem begins, with its modifiers, attributes, docstring and `… in` lines."""
    start = theorem.start
    while before := bisect_left(words, start, key=lambda word: word.start):
        last = words[before - 1]
        if last.text in MODIFIERS or last.kind == "comment":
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
