"""Finds the blocks of Lean in a language model's reply."""

import re
import textwrap
from typing import NamedTuple

from markdown_it import MarkdownIt

from ...text.lexer import without_comments
from ..files.commands import THEOREM_WORDS

FENCE = "```"
# A fence counts inside tags such as <answer>, and however far it is indented.
_MARKDOWN = MarkdownIt("commonmark").disable(["html_block", "code", "inline"])
_LEAN = re.compile(r"lean(?![a-z])", re.IGNORECASE)


class Block(NamedTuple):
    code: str
    is_marked: bool
    """As Lean. A block in another language is left out, and an unmarked one may be anything."""
    is_closed: bool


def answer_in(reply: str) -> str:
    """What follows the thinking, whose fences are only sketches."""
    if "<think>" in reply and "</think>" not in reply:
        return ""
    return reply.rpartition("</think>")[2].replace("\r\n", "\n")


def lean_blocks(reply: str) -> list[Block]:
    text = "\n".join(map(_with_fence_apart, answer_in(reply).rstrip().split("\n")))
    blocks = []
    for token in _MARKDOWN.parse(text + "\n"):
        language = token.info.strip()
        is_lean = token.type == "fence" and (not language or _LEAN.match(language))
        if is_lean and token.map and token.content.strip():
            is_closed = token.map[1] - token.map[0] == token.content.count("\n") + 2
            blocks.append(Block(token.content.rstrip() + "\n", bool(language), is_closed))
    return blocks


def _with_fence_apart(line: str) -> str:
    """Models also open a fence at the end of a sentence, and close one at the end of a tactic."""
    before, fence, after = line.partition(FENCE)
    is_alone = "`" not in after and (not after.strip() or _LEAN.match(after.strip()))
    # What is left of a line without these is text, and not the marks of a list or a quotation.
    has_text = before.strip(" \t>*+-.)0123456789")
    return f"{before}\n{fence}{after}" if fence and is_alone and has_text else line


def last_fence(reply: str) -> str | None:
    return next((block.code for block in reversed(lean_blocks(reply)) if block.is_closed), None)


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
