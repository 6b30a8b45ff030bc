"""Makes a whole Lean file of a model's reply, or of a part of a file, and the statement."""

import re

from ...text.header import header_end, imports_end
from ...text.lexer import Change, applied, texts_of
from ..files.commands import THEOREM_WORDS, Command, commands
from ..files.declarations import declarations, mentions_sorry
from ..files.goals import goals_of
from .fences import FENCE, Block, answer_in, lean_blocks

_SETTINGS = ("open", "set_option")
_NAMED = THEOREM_WORDS | {"def", "abbrev", "opaque", "structure", "inductive", "class", "axiom"}


def file_in(reply: str, statement: str = "", closed_only: bool = False) -> str:
    """Empty if the reply holds no proof. With `closed_only`, so is one that ends inside it."""
    block = _proof_block(lean_blocks(reply), statement)
    if block is None:
        # A completion goes on from the prompt, and ends at the fence that closes the prompt's.
        code = answer_in(reply).partition(FENCE)[0]
        return whole_file(code, statement) if code.strip() else ""
    return whole_file(block.code, statement) if block.is_closed or not closed_only else ""


def _proof_block(blocks: list[Block], statement: str) -> Block | None:
    """The last that states a goal. Others are sketches, excerpts or instructions for use."""
    goals = goals_of(statement)
    names = {goal.short_name for goal in goals} - {None}
    claims = [texts_of(goal.signature) for goal in goals]

    def rank(block: Block) -> int:
        found = declarations(block.code)
        if any(d.short_name in names for d in found):
            return 5
        if any(texts_of(d.signature) in claims for d in found):
            return 4
        return 2 + any(d.is_theorem for d in found) if found else int(block.is_marked)

    # A lone bare fence closes the one that the prompt opened.
    if not (blocks := [block for block in blocks if block.is_closed or rank(block)]):
        return None
    best = max(range(len(blocks)), key=lambda index: (rank(blocks[index]), index))
    if statement and mentions_sorry(blocks[best].code):  # It may only repeat the question.
        later = [block for block in blocks[best:] if block.is_marked and rank(block) != 2]
        return (later or [blocks[best]])[-1]
    return blocks[best]


def whole_file(code: str, statement: str) -> str:
    """`code` is a file, its theorems alone, or only the proof of the statement's last goal."""
    goals = goals_of(statement)
    if declarations(code) or not goals:
        return with_context(code, statement)
    goal, code = goals[-1], code[imports_end(code) :].rstrip()
    if opener := re.match(r"\s*(:=\s*by\b|by\b|:=)", code):
        proof = " " + ("" if ":=" in opener[1] else ":= ") + code.lstrip()
    else:
        proof = " := by\n" + indented(code)
    return f"{statement[: goal.signature_end]}{proof}\n{statement[goal.end :].lstrip()}"


def indented(tactics: str) -> str:
    """Indents a block that came with or without its margin, on the first line or on all."""
    first, *rest = tactics.strip("\n").rstrip().split("\n")
    margins = [len(line) - len(line.lstrip()) for line in rest if line.strip()]
    opens_block = first.rstrip().endswith(("by", "with", "=>", "calc", ","))
    # If a later line is shallower than the block's first, that line shows the margin.
    opens_block = opens_block and margins[:1] == [min(margins, default=0)]
    if first.startswith(" ") or (margins and min(margins) > 0 and not opens_block):
        margin = "" if first.startswith(" ") else " " * min(margins)
        return "\n".join([margin + first, *rest])
    return "\n".join(f"  {line}" for line in (first, *rest))


def with_context(code: str, statement: str) -> str:
    """A prover's code, with the imports, settings and definitions that it left out."""
    if not imports_end(code) and (imports := statement[: imports_end(statement)].strip()):
        code, has_header = f"{imports}\n\n{code}", False
    else:
        has_header = bool(imports_end(code))
    present = {_identity(command): command.words[-1].end for command in commands(code)}
    goals = goals_of(statement)
    context_end, open_starts = (
        goals[-1].start if goals else len(statement),
        {g.start for g in goals},
    )
    place = header_end(code) if has_header else imports_end(code)
    additions: dict[int, str] = {}
    for command in commands(statement):
        start = command.words[command.keyword_index].start
        if start >= context_end:
            break
        is_its_own_choice = has_header and command.keyword in _SETTINGS
        if _identity(command) in present:
            place = max(place, present[_identity(command)])
        elif start not in open_starts and not is_its_own_choice:
            text = statement[command.words[0].start : command.words[-1].end]
            additions[place] = f"{additions.get(place, '')}\n\n{text}"
    changes = (
        Change(place, place, text if code[place : place + 2] == "\n\n" else text + "\n\n")
        for place, text in additions.items()
    )
    return applied(code, changes).lstrip("\n")


def _identity(command: Command) -> tuple[str, ...]:
    """A declaration goes by its name, so that a changed one is judged and not replaced."""
    words = command.texts[command.keyword_index :]
    if command.keyword in _NAMED:
        return ("named", *(name.rpartition(".")[2] for name in words[1:2]))
    if command.keyword == "instance":
        ends = (index for index, word in enumerate(words) if word in (":=", "where"))
        return tuple(words[: next(ends, None)])
    return tuple(words)
