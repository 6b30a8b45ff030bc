"""Takes the Lean out of a language model's reply."""

import re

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
