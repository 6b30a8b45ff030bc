"""Names and layout for the built-in problems, so that they do not all read like one author's."""

import itertools
import random
import re
from dataclasses import dataclass
from typing import Self

from leansieve.syntax.claims.binders import renamed
from leansieve.syntax.claims.notation import SYMBOLS
from leansieve.syntax.files.declarations import theorems
from leansieve.text.lexer import code_tokens

_VALUES = "a b c d i j k l m n t u v w x y z a₁ a₂ n₀ x₁ x₂ num len cnt lo hi idx val acc n' k'"
_FACTS = (
    "h h1 h2 h3 h4 h₀ h₁ h₂ h₃ h' ha hb hc hk hm hn hp hq hr hs ht hx hy hf hg hab hle hlt heq "
    "H H1 H2 hyp key fact1 step1 given claim pos bound aux e1 e2 hh h_1 h_main"
)
_POOLS = {
    "a b c d i k m n x y z t l": _VALUES,
    "p q r s P Q R": "p q r s P Q R S A B C p₁ p₂",
    "h h1 h2 h3 ha hb hm hn hp hq hr hs ht hx hy hk hf hg key": _FACTS,
    "ih ihl ihr": "ih IH ih1 ih2 ih' hind hrec ih₁",
    "xs ys zs": "xs ys zs l₁ l₂ l1 l2 L as bs ls rest tl items",
    "f g": "f g F G φ fn op",
    "α β γ": "α β γ X Y U",
}
_FUNCTIONS = (
    "calcOf myFun go tally walk evalAt process accum helper grow shrink weight score countUp "
    "double' build run' measureOf combine iter cost rank visit pick myOp foo bar transform "
).split()
_TYPES = ("Good Shape MyType Thing Nice Valid Item Rel Kind Prop' Node Form Holds Special ").split()
_WORDS = (
    "add mul sub comm assoc le lt pos bound main test ex lemma1 claim my simple key eq "
).split()
_REMARKS = ("a small exercise", "no library needed", "Follows from the definitions.", "see below")
_ASCII = {symbol: text for text, symbol in SYMBOLS.items()}


@dataclass(frozen=True)
class Style:
    names: dict[str, str]
    is_example: bool
    breaks_signature: bool
    inline: bool
    by_on_own_line: bool
    indent: int
    ascii: bool
    bullet: str
    arrow: str
    before: str
    after: str

    @classmethod
    def draw(cls, template: str, rng: random.Random) -> Self:
        before, after = rng.choices(
            [
                ("", ""),
                (f"-- {rng.choice(_REMARKS)}\n", ""),
                (f"/- {rng.choice(_REMARKS)} -/\n\n", ""),
                ("set_option autoImplicit false\n\n", ""),
                ("namespace Exercises\n\n", "\nend Exercises\n"),
            ],
            [14, 2, 1, 1, 1],
        )[0]
        return cls(
            _draw_names(template, rng),
            is_example=rng.random() < 0.25,
            breaks_signature=rng.random() < 0.2,
            inline=rng.random() < 0.4,
            by_on_own_line=rng.random() < 0.05,
            indent=rng.choice([2, 2, 2, 4]),
            ascii=rng.random() < 0.1,
            bullet=rng.choice("····."),
            arrow=rng.choice(["=>", "=>", "↦"]),
            before=before,
            after=after,
        )

    def renamed(self, template: str) -> str:
        return renamed(template, self.names)

    def file(self, opening: str, proof: str) -> str:
        """`proof` is in the templates' form: `> tactics` or `: term`."""
        text = self.before + self._signature(opening) + self._proof(proof) + "\n" + self.after
        if self.ascii:
            text = "".join(_ASCII.get(character, character) for character in text)
        return re.sub(r"(fun [^=\n]*)=>", rf"\1{self.arrow}", text)

    def _signature(self, opening: str) -> str:
        target = theorems(opening)[-1]
        head = opening[: target.start]
        signature = opening[target.signature[0].start :]
        if self.breaks_signature:
            signature = re.sub(r"\) : ", ") :\n    ", signature, count=1)
        return head + ("example " if self.is_example else f"theorem {target.name} ") + signature

    def _proof(self, proof: str) -> str:
        margin = " " * self.indent
        lines = [line[2:] for line in proof.split("\n")]
        block = re.sub(r"(?m)^( *)· ", rf"\1{self.bullet} ", "\n".join(margin + x for x in lines))
        start = " :=" if proof[0] == ":" else " :=\nby" if self.by_on_own_line else " := by"
        return f"{start} {lines[0]}" if self.inline and len(lines) == 1 else f"{start}\n{block}"


def _draw_names(template: str, rng: random.Random) -> dict[str, str]:
    words = [token.text for token in code_tokens(template)]
    present = {word.partition(".")[0] for word in words}
    taken, names = set(present), {}

    def choose(old: str, pool: list[str]) -> None:
        free = [name for name in pool if name not in taken]
        if free and old not in names:
            names[old] = rng.choice(free)
            taken.add(names[old])

    for conventional, pool in _POOLS.items():
        if rng.random() < 0.65:
            used = [name for name in conventional.split() if name in present]
            taken -= set(used)
            for old in used:
                choose(old, pool.split())
    for keyword, name in itertools.pairwise(words):
        if keyword == "theorem" and rng.random() < 0.6:
            choose(name, ["_".join(rng.sample(_WORDS, 2)) + rng.choice(["_thm", "_1", "'"])])
        elif keyword in ("def", "inductive", "structure") and rng.random() < 0.6:
            choose(name, _TYPES if name[0].isupper() else _FUNCTIONS)
    return names
