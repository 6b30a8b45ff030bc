"""Asks a prover for a proof in the form it was trained on, and makes a file of its reply."""

import re
from dataclasses import dataclass
from typing import cast

from leansieve.gen.provers.templates import OUR_TEMPLATES
from leansieve.recipes.schema import Prover
from leansieve.records import Row
from leansieve.records.row import MAX_LEAN_CHARACTERS
from leansieve.syntax.files.declarations import opening, theorems
from leansieve.syntax.replies.assembling import file_in
from leansieve.syntax.replies.fences import answer_in, lean_blocks, split_at_fences

_KIMINA_SYSTEM = "You are an expert at mathematics and at proving theorems in Lean 4."
_BEGINS_AS_LEAN = re.compile(r"\s*(import|open|theorem|lemma|example) ")

Prompt = str | list[dict[str, str]]
"""Text to continue, or a chat's turns."""


class Refused(Exception):
    """The prover will not take this prompt, most often for its length."""


@dataclass(frozen=True)
class Completion:
    text: str
    truncated: bool
    model: str


def _start(statement: Row) -> str:
    """The file through `:= by`. The provers expect the problem in words as a docstring."""
    start = opening(statement["statement"]) or statement["statement"]
    informal, found = statement.get("informal"), theorems(start)
    lead = start[: found[-1].start] if found else ""
    if informal and found and "/-" not in lead and lead[-1:] in ("", "\n"):
        words = informal.replace("/-", "/ -").replace("-/", "- /")
        return f"{lead}/-- {words} -/\n{start[len(lead) :]}"
    return str(start)


def prompt_for(statement: Row, prover: Prover) -> Prompt:
    code = _start(statement) + (" sorry" if prover.prompt == "chat" else "")
    template = prover.template or OUR_TEMPLATES[prover.prompt]
    informal = statement.get("informal") or ""
    text = code.join(part.replace("{informal}", informal) for part in template.split("{code}"))
    if prover.prompt == "completion":
        return text
    system = [{"role": "system", "content": _KIMINA_SYSTEM}] if prover.prompt == "kimina" else []
    return [*system, {"role": "user", "content": text}]


def correction_prompt(failed: Row) -> Prompt:
    """The chat so far, and then Lean's error with the line that it names."""
    lines, number = failed["lean"].split("\n"), failed.get("error_line")
    place = (
        f" at line {number}, `{lines[number - 1].strip()}`"
        if number and number <= len(lines)
        else ""
    )
    goals = (
        ""
        if failed.get("error_kind") == "unsolved_goals"
        else "\n\n".join(failed.get("goals") or ())
    )
    request = (
        f"Lean does not accept this proof{place}:\n\n{failed.get('error') or failed['outcome']}\n\n"
        + (f"The goals before the failing step were:\n\n{goals}\n\n" if goals else "")
        + "Explain what went wrong, and then give the whole corrected Lean 4 proof."
    )
    turns = [
        {"role": "assistant", "content": failed["reply"]},
        {"role": "user", "content": request},
    ]
    return [*cast(list[dict[str, str]], failed["prompt"]), *turns]


def attempt_from(statement: Row, prover: Prover, reply: Completion) -> tuple[str, str]:
    """The whole file. If the reply holds none, it is empty and comes with the reason."""
    if prover.prompt == "completion":
        proof, *after = split_at_fences(answer_in(reply.text))
        if reply.truncated and not after:
            return "", "truncated reply"
        lean = _start(statement) + proof.rstrip() + "\n"
        return (lean, "") if proof.strip() else ("", "empty reply")
    if reply.truncated:
        return "", "truncated reply"  # Its last complete fence is only a sketch.
    lean = file_in(reply.text, statement["statement"])
    # Without a fence, only a reply that is Lean from its first word on is taken for a proof.
    if not (lean_blocks(reply.text) or _BEGINS_AS_LEAN.match(answer_in(reply.text))):
        return "", "no code fence" if reply.text.strip() else "empty reply"
    return (lean, "") if len(lean) <= MAX_LEAN_CHARACTERS else ("", "overlong reply")
