"""Texts that are no attempt at a proof. A model that never saw one takes it for a short, safe proof."""

import random

from leansieve.syntax.files.declarations import theorems
from leansieve.text.header import header_end
from leansieve.text.lexer import code_tokens

_WORDS = """
the a this that it we you they there is are was be has have can cannot will not no and or but so if
then because since of to in on for with by from as all every some any proof theorem claim goal step
result number statement lemma case answer idea problem true false clear easy trivial obvious hard
follows holds prove show see use note assume let need think know try first next finally here now
please sorry thanks hello today people water house world time day good new long quick over about
""".split()


def fragment_of(source: str, rng: random.Random) -> tuple[str, str]:
    """The fragment's kind, and its text. It keeps the file's header."""
    start, found = header_end(source), theorems(source)
    header, words = source[:start], [word for word in code_tokens(source) if word.start >= start]
    kind = rng.choice(["opening", "scrap", "bare_claim", "prose", "nothing"])
    if kind == "nothing":
        return kind, header + rng.choice(["", f"-- {_sentence(rng)}\n"])
    if kind == "prose" or not found:
        return "prose", header + " ".join(_sentence(rng) for _ in range(rng.choice([1, 1, 2, 3])))
    if kind == "bare_claim":
        return kind, source[: found[-1].signature_end].rstrip() + rng.choice(
            ["", "", " :=", " := by"]
        )
    first = 0 if kind == "opening" else rng.randrange(len(words))
    kept = words[first : first + rng.randint(1, 8)]
    return kind, header + source[kept[0].start : kept[-1].end]


def _sentence(rng: random.Random) -> str:
    return " ".join(rng.choices(_WORDS, k=rng.randint(2, 14))).capitalize() + rng.choice("..!?")
