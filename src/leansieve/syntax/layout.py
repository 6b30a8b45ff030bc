"""Lines and their indents, by which Lean tells where a block of tactics ends."""

from collections.abc import Sequence

UNFINISHED = frozenset({"<;>", ",", ":=", ":", "<|", "+", "=", "≤", "<", "≥", ">", "∧", "∨", "→"})
"""A line that ends in one of these goes on. A `*` is not among them, because of `simp at *`."""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def block_end(lines: Sequence[str], number: int) -> int:
    """The last line of the block that opens on line `number`."""
    opener, indent = lines[number - 1], _indent(lines[number - 1])
    is_tactic = opener.lstrip().startswith(("·", ".", "|", "have", "case", "next", "_", "obtain"))
    later = [(place, text) for place, text in enumerate(lines[number:], number + 1) if text.strip()]
    if opener.rstrip().endswith("by") and not is_tactic and later:
        # The `by` ends a signature's last line, whose indent says nothing about the block.
        indent = min(indent, _indent(later[0][1]) - 1)
    for place, text in later:
        if _indent(text) <= indent:
            break
        number = place
    return number


def indented(tactics: str) -> str:
    """A block that came with or without its margin, on the first line or on all."""
    first, *rest = tactics.strip("\n").rstrip().split("\n")
    margins = [_indent(line) for line in rest if line.strip()]
    opens_block = first.rstrip().endswith(("by", "with", "=>", "calc", ","))
    # If a later line is shallower than the block's first, that line shows the margin.
    opens_block = opens_block and margins[:1] == [min(margins, default=0)]
    if first.startswith(" ") or (margins and min(margins) > 0 and not opens_block):
        margin = "" if first.startswith(" ") else " " * min(margins)
        return "\n".join([margin + first, *rest])
    return "\n".join(f"  {line}" for line in (first, *rest))
