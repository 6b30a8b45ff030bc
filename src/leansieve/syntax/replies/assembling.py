"""Makes a whole Lean file of a model's reply, or of a part of a file, and the statement."""

import re

from ...text.header import MATHLIB_HEADER, header_end, imported_modules, imports_end, imports_of
from ...text.lexer import Change, applied, texts_of
from ..files.commands import THEOREM_WORDS, Command, commands
from ..files.declarations import Declaration, declarations, mentions_sorry, theorems
from ..files.goals import goals_of
from ..files.problem import decorated_starts
from .fences import Block, answer_in, lean_blocks, split_at_fences

_NAMED = THEOREM_WORDS | {"def", "abbrev", "opaque", "structure", "inductive", "class", "axiom"}


def file_in(reply: str, statement: str = "", closed_only: bool = False) -> str:
    """Empty if the reply holds no proof. With `closed_only`, so is one that ends inside it."""
    block = _proof_block(lean_blocks(reply), statement)
    if block is None:
        # A completion goes on from the prompt, and ends at the fence that closes the prompt's.
        code = split_at_fences(answer_in(reply))[0]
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


def header_for(text: str, usual: str) -> str:
    """Without Mathlib, Lean would take `ℝ` for a variable, and the claim would be another one."""
    return usual or (MATHLIB_HEADER if re.search("[ℕℤℚℝℂ]", text) else "")


def under_header(text: str, header: str) -> str:
    """A statement after its data set's header, unless it already holds that."""
    imports, rest = header[: imports_end(header)].strip(), header[imports_end(header) :].strip()
    if not (end := imports_end(text)):
        start = imports if rest in text else header.strip()
        return f"{start}\n\n{text}" if start else text
    is_there = all(
        command.texts in (present.texts for present in commands(text))
        for command in commands(header)
    )
    return text if is_there else f"{text[:end]}\n\n{rest}\n{text[end:]}"


def with_context(code: str, statement: str) -> str:
    """A prover's code, with the imports, settings and definitions that it left out."""
    place = header_end(code) if imports_end(code) else 0
    code, added = _with_imports(code, statement)
    place = place + added if place else imports_end(code)
    present = {_identity(command): command.words[-1].end for command in commands(code)}
    goals = goals_of(statement)
    context_end, open_starts = (
        goals[-1].start if goals else len(statement),
        {g.start for g in goals},
    )
    additions: dict[int, str] = {}
    prefixes: dict[int, str] = {}
    for command in commands(statement):
        start = command.words[command.keyword_index].start
        if start >= context_end:
            break
        text = statement[command.words[0].start : command.words[-1].end]
        if command.texts[-1] == "in" and (owner := _owner_in(code, statement, start)):
            [before] = decorated_starts(code, [owner])
            if text not in code[before : owner.start]:
                prefixes[before] = f"{prefixes.get(before, '')}{text}\n"
        elif _identity(command) in present:
            place = max(place, present[_identity(command)])
        elif start not in open_starts:
            additions[place] = f"{additions.get(place, '')}\n\n{text}"
    changes = [
        Change(place, place, text if code[place : place + 2] == "\n\n" else text + "\n\n")
        for place, text in additions.items()
    ]
    changes += [Change(place, place, text) for place, text in prefixes.items()]
    return applied(code, changes).lstrip("\n")


def _with_imports(code: str, statement: str) -> tuple[str, int]:
    """Also returns how much longer the code has become."""
    if not (end := imports_end(code)):
        imports = statement[: imports_end(statement)].strip()
        return f"{imports}\n\n{code}" if imports else code, 0
    modules = imported_modules(statement)
    missing = "".join(
        f"\nimport {name}" for name in modules if name not in imports_of(code).split()
    )
    return code[:end] + missing + code[end:], len(missing)


def _owner_in(code: str, statement: str, start: int) -> Declaration | None:
    """The code's version of the declaration that an `open … in` of the statement stands before."""
    owner = next((found for found in declarations(statement) if found.start > start), None)
    if owner is None:
        return None
    named = [found for found in declarations(code) if found.short_name == owner.short_name]
    is_goal = owner in goals_of(statement)[-1:]
    return next(reversed(named or (theorems(code) if is_goal else [])), None)


def _identity(command: Command) -> tuple[str, ...]:
    """A declaration goes by its name, so that a changed one is judged and not replaced."""
    words = command.texts[command.keyword_index :]
    if command.keyword in _NAMED:
        return ("named", *(name.rpartition(".")[2] for name in words[1:2]))
    if command.keyword == "set_option":  # The code's own value stands.
        return tuple(words[:2])
    if command.keyword == "instance":
        ends = (index for index, word in enumerate(words) if word in (":=", "where"))
        return tuple(words[: next(ends, None)])
    return tuple(words)
