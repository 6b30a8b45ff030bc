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
_AFTER_CLOSING = re.compile(r"(?:\s*[<\[.,;:)*]|\s+\w+\s+\w)[^`]*$")
_THINKING_BEGINS = re.compile(r"<(?:seed:)?think(?:ing)?>|\[THINK]|◁think▷|<\|begin_of_thought\|>")
_THINKING_ENDS = re.compile(
    r"</(?:seed:)?think(?:ing)?>|\[/THINK]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>"
)
_END_OF_TURN = re.compile(r"(?:(?:<[|｜][\w▁]+[|｜]>|</s>|<end_of_turn>|<eos>)\s*)+\Z")
_TAIL = 200
_COMMENT = re.compile(r"/-(?:(?!/-|-/).)*+-/", re.DOTALL)
_HIDDEN = "\ue000"


class Block(NamedTuple):
    code: str
    is_marked: bool
    """As Lean. A block in another language is left out, and an unmarked one may be anything."""
    is_closed: bool


def answer_in(reply: str) -> str:
    """What follows the thinking, whose fences are only sketches, without the end-of-turn token."""
    *thinking, answer = _THINKING_ENDS.split(reply.replace("\r\n", "\n"))
    if not thinking and _THINKING_BEGINS.search(answer):
        return ""
    return answer[:-_TAIL] + _END_OF_TURN.sub("", answer[-_TAIL:])


def split_at_fences(text: str) -> list[str]:
    return [part.replace(_HIDDEN, FENCE) for part in _with_comments_hidden(text).split(FENCE)]


def _with_comments_hidden(text: str) -> str:
    """A docstring may hold a fenced formula, which does not end the block of Lean around it."""
    return _COMMENT.sub(
        lambda found: found[0] if found[0].count(FENCE) % 2 else found[0].replace(FENCE, _HIDDEN),
        text,
    )


def lean_blocks(reply: str) -> list[Block]:
    text = "\n".join(
        map(_with_fence_apart, _with_comments_hidden(answer_in(reply)).rstrip().split("\n"))
    )
    blocks = []
    for token in _MARKDOWN.parse(text + "\n"):
        language = token.info.strip()
        is_lean = token.type == "fence" and (not language or _LEAN.match(language))
        if is_lean and token.map and token.content.strip():
            is_closed = token.map[1] - token.map[0] == token.content.count("\n") + 2
            code = token.content.replace(_HIDDEN, FENCE)
            blocks.append(Block(code.rstrip() + "\n", bool(language), is_closed))
    return blocks


def _with_fence_apart(line: str) -> str:
    """Models also open a fence at the end of a sentence, and close one at the end of a tactic."""
    before, fence, after = line.partition(FENCE)
    if fence and _AFTER_CLOSING.match(after) and not _LEAN.match(after.strip()):
        return f"{_with_fence_apart(before + fence)}\n{after}"
    is_alone = "`" not in after and (not after.strip() or _LEAN.match(after.strip()))
    # What is left of a line without these is text, and not the marks of a list or a quotation.
    has_text = before.strip(" \t>*+-.)0123456789")
    return f"{before}\n{fence}{after}" if fence and is_alone and has_text else line


def last_fence(reply: str) -> str | None:
    return next((block.code for block in reversed(lean_blocks(reply)) if block.is_closed), None)


def steps_in(reply: str) -> list[str]:
    """The whole block, and its first tactic alone: a wrong proof often starts well."""
    text = last_fence(reply) or answer_in(reply).partition(FENCE)[0]
    text = without_comments(re.sub(r"\A\s*`(.*)`\s*\Z", r"\1", text))
    head, found, proof = text.partition(":= by")
    text = proof if found and THEOREM_WORDS & set(head.split()) else re.sub(r"\A\s*by\b", "", text)
    lines = textwrap.dedent(text).split("\n")
    if not (lines := [line.rstrip() for line in lines if line.strip()]):
        return []
    later = (n for n, line in enumerate(lines) if n and not line.startswith((" ", "|", "<;>")))
    return list(dict.fromkeys(["\n".join(lines), "\n".join(lines[: next(later, None)])]))
