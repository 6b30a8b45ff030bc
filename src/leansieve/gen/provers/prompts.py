"""Asks a prover for a proof in the form it was trained on, and makes a file of its reply."""

from dataclasses import dataclass

from leansieve.gen.provers.templates import OUR_TEMPLATES
from leansieve.recipes.schema import Prover
from leansieve.records import Row
from leansieve.syntax.files.declarations import opening, theorems
from leansieve.syntax.replies.assembling import file_in
from leansieve.syntax.replies.fences import FENCE, lean_blocks

_KIMINA_SYSTEM = "You are an expert at mathematics and at proving theorems in Lean 4."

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


def attempt_from(statement: Row, prover: Prover, reply: Completion) -> tuple[str | None, str]:
    """The whole file, or None and the reason why the reply holds none."""
    if prover.prompt == "completion":
        proof, closed, _ = reply.text.partition(FENCE)
        if reply.truncated and not closed:
            return None, "truncated reply"
        lean = _start(statement) + proof.rstrip() + "\n"
        return (lean, "") if proof.strip() else (None, "empty reply")
    if reply.truncated:
        return None, "truncated reply"  # Its last complete fence is only a sketch.
    if not lean_blocks(reply.text):
        return None, "no code fence" if reply.text.strip() else "empty reply"
    return file_in(reply.text, statement["statement"]), ""
