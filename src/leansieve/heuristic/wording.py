"""An attempt's size and words: the few things that a few hundred verdicts can teach about.

Adapted models rest on it: a change needs a new format of the shipped folder.
"""

import re
import zlib
from typing import NamedTuple

from ..syntax.files.declarations import theorems
from ..text.header import bare_code
from ..text.lexer import Token, code_tokens

_NAME_WEIGHT = 0.6
"""The weight of each word of a name such as `putnam_1987_a1`. All other words together have 1."""


class Wording(NamedTuple):
    length: int
    """The length of the bare code, in characters."""
    size: float
    """Compressed, in bytes. A step that is repeated adds to the length, but hardly to the risk."""
    words: dict[str, float]
    """The proof's, and those that tell how hard the theorem is: its topic and its source."""


def wording_of(source: str) -> Wording:
    code, found = bare_code(source), theorems(source)
    name, start = (found[-1].name or "" if found else ""), max(code.find(":= by"), 0)
    words = {word.text for word in code_tokens(code[start:]) if _is_long_name(word)}
    words |= {
        f"⊢{word.text}"
        for word in code_tokens(code[:start])
        if _is_long_name(word) or word.text in "ℕℤℚℝℂ" or not word.text[0].isalnum()
    } - {f"⊢{name}"}
    named = {f"#{part}": _NAME_WEIGHT for part in re.findall("[A-Za-z]{3,}", name)}
    size = len(zlib.compress(code.encode(errors="replace")))
    return Wording(
        len(code), size, dict.fromkeys(sorted(words), max(len(words), 1) ** -0.5) | named
    )


def _is_long_name(word: Token) -> bool:
    return word.kind == "name" and len(word.text) > 2
