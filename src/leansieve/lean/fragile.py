"""Finds the proofs whose verdict depends on what Lean's caches hold."""

from functools import lru_cache
from itertools import takewhile

from leansieve.syntax.brackets import closing_index
from leansieve.syntax.lexer import code_tokens, texts_of

PLAIN_CACHES = "plain_caches"
"""In a verdict's `checks`: the worker filled and emptied the caches just as plain Lean does."""


@lru_cache(maxsize=64)  # One check asks several times.
def is_fragile(source: str) -> bool:
    """Whether a `norm_num` may rewrite a hypothesis that is also one of its rules.

    It then goes on to use the one that is gone. That works until Lean next empties its caches.
    """
    words = list(code_tokens(source)) if "norm_num" in source else []
    texts = texts_of(words)
    for place in (place for place, text in enumerate(texts) if text == "norm_num"):
        opening = place + 1 + (texts[place + 1 : place + 2] == ["only"])
        if texts[opening : opening + 1] != ["["]:
            continue
        closing = closing_index(words, opening)
        if texts[closing + 1 : closing + 2] == ["at"]:
            rules = {text.partition(".")[0] for text in texts[opening + 1 : closing]}
            names = takewhile(lambda word: word.kind == "name", words[closing + 2 :])
            places = {*texts[closing + 2 : closing + 3], *(word.text for word in names)}
            if "*" in rules | places or rules & places:
                return True
    return False
