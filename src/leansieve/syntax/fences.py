"""Takes the Lean out of a language model's reply."""

import re
import textwrap

from .declarations import THEOREM_WORDS
from .lexer import without_comments

FENCE = "```"
_BLOCK = re.compile(r"```[ \t]*(\w*)[ \t]*\r?\n(.*?)(?:```|(\Z))", re.DOTALL)


def last_fence(reply: str) -> str | None:
    """The last complete Lean fence. Earlier ones are sketches, and so is anything in `<think>`."""
    if "<think>" in reply and "</think>" not in reply:
        return None
    fences = [
        fence[2]
        for fence in _BLOCK.finditer(reply.rpartition("</think>")[2])
        if fence[1].lower() in ("", "lean", "lean4") and fence[3] is None and fence[2].strip()
    ]
    return fences[-1].replace("\r\n", "\n").rstrip() + "\n" if fences else None


def steps_in(reply: str) -> list[str]:
    """The whole block, and its first tactic alone: a wrong proof often starts well."""
    text = last_fence(reply) or reply.rpartition("</think>")[2].partition(FENCE)[0]
    text = without_comments(re.sub(r"\A\s*`(.*)`\s*\Z", r"\1", text))
    head, found, proof = text.partition(":= by")
    text = proof if found and THEOREM_WORDS & set(head.split()) else re.sub(r"\A\s*by\b", "", text)
    lines = textwrap.dedent(text).split("\n")
    if not (lines := [line.rstrip() for line in lines if line.strip()]):
        return []
    later = (n for n, line in enumerate(lines) if n and not line.startswith((" ", "|", "<;>")))
    return list(dict.fromkeys(["\n".join(lines), "\n".join(lines[: next(later, None)])]))
