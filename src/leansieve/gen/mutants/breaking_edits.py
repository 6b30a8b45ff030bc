"""Edits of the kind that provers get wrong. Some leave a proof valid; Lean decides."""

import itertools
import random
from collections.abc import Callable, Sequence

from leansieve.syntax.tactics.proof import Proof
from leansieve.text.lexer import Token

Edit = Callable[[Proof, random.Random], str]
"""Raises IndexError, by choosing from nothing, where it does not apply."""

_CLOSERS = ("omega", "simp", "rfl", "decide", "trivial", "assumption", "simp_all", "grind")
_OPENERS = ("constructor", "intro h", "simp", "left", "split", "exfalso", "congr", "symm")
_TACTICS = (
    (*_CLOSERS, "contradiction", "ac_rfl"),
    ("linarith", "nlinarith", "ring", "ring_nf", "norm_num", "positivity", "field_simp", "aesop"),
    ("left", "right", "constructor", "exfalso"),
    ("induction", "cases"),
    ("exact", "apply", "refine"),
    ("rw", "simp only", "simp"),
    ("intro", "funext", "cases"),
    ("unfold", "subst", "cases"),
)
_PARTS = (
    ("add", "mul", "sub"), ("le", "lt", "eq"), ("left", "right"), ("inl", "inr"), ("mp", "mpr"),
    ("comm", "assoc"), ("zero", "one", "succ"), ("Nat", "Int", "List"), ("symm", "trans"),
    ("max", "min"), ("pos", "neg", "nonneg"), ("mod", "div"), ("nil", "cons"), ("And", "Or"),
)  # fmt: skip
_OPERATORS = (
    ("+", "*", "-"), ("<", "≤", ">", "=", "≠"), ("<=", "<", ">="), ("≥", "≤", ">"), ("∧", "∨"),
    ("→", "↔", "∧"), ("%", "/"), ("&&", "||"), ("true", "false"), ("∀", "∃"), ("Nat", "Int"),
    ("ℕ", "ℤ", "ℝ"),
)  # fmt: skip


def another(word: str, groups: Sequence[Sequence[str]], rng: random.Random) -> str:
    return rng.choice([x for group in groups if word in group for x in group if x != word])


def swap_word(
    proof: Proof, words: Sequence[Token], groups: Sequence[Sequence[str]], rng: random.Random
) -> str:
    word = rng.choice([word for word in words if any(word.text in group for group in groups)])
    return proof.replaced(word.start, word.end, another(word.text, groups, rng))


def change_number(proof: Proof, words: Sequence[Token], rng: random.Random) -> str:
    word = rng.choice([w for w in words if w.text.isdecimal() and len(w.text) < 100])
    value = int(word.text)
    if proof.source[word.start - 1] == ".":
        return proof.replaced(word.start, word.end, "1" if value == 2 else "2")
    return proof.replaced(word.start, word.end, str(abs(value + rng.choice([-2, -1, 1, 2, 3]))))


def _swap_local(proof: Proof, words: Sequence[Token], rng: random.Random) -> str:
    word = rng.choice([w for w in words if w.head in proof.local_names])
    head, dot, rest = word.text.partition(".")
    others = [name for name in proof.local_names if name != head]
    alike = [name for name in others if (name[0] in "hH") == (head[0] in "hH")]
    name = rng.choice(alike if alike and rng.random() < 0.8 else [*others, "h", "this", "ih"])
    return proof.replaced(word.start, word.end, name + dot + rest)


def drop_step(proof: Proof, rng: random.Random) -> str:
    step = rng.choice([s for s in proof.steps if s.following or s.start > proof.words[0].start])
    return proof.replaced(*proof.removal(step))


def swap_steps(proof: Proof, rng: random.Random) -> str:
    first = rng.choice([step for step in proof.steps if step.following])
    second = rng.choice([step for step in proof.steps if step.start == first.following])
    swapped = proof.text(second) + proof.source[first.end : second.start] + proof.text(first)
    return proof.replaced(first.start, second.end, swapped)


def repeat_step(proof: Proof, rng: random.Random) -> str:
    step = rng.choice(proof.steps)
    return proof.replaced(step.end, step.end, proof.between(step) + proof.text(step))


def add_step(proof: Proof, rng: random.Random) -> str:
    step = rng.choice([step for step in proof.steps if proof.is_tactic_step(step)])
    if rng.random() < 0.5:
        return proof.replaced(step.start, step.start, rng.choice(_OPENERS) + proof.between(step))
    return proof.replaced(step.end, step.end, proof.between(step) + rng.choice(_CLOSERS))


def change_tactic(proof: Proof, rng: random.Random) -> str:
    return swap_word(proof, proof.words, _TACTICS, rng)


def shortcut(proof: Proof, rng: random.Random) -> str:
    """One tactic in place of the rest of a block."""
    step = rng.choice([step for step in proof.steps if proof.is_tactic_step(step)])
    name = rng.choice(proof.local_names or ["h"])
    tactic = rng.choice([*_CLOSERS, "omega", "simp", f"exact {name}", f"simp [{name}]"])
    return proof.replaced(step.start, step.block_end, tactic)


def misnamed(lemma: str, rng: random.Random) -> str:
    """A name that follows the library's conventions, and may or may not exist."""
    known = [part for group in _PARTS for part in group]
    parts = lemma.replace(".", "_._").split("_")
    changeable = [index for index, part in enumerate(parts) if part in known]
    if changeable and rng.random() < 0.8:
        index = rng.choice(changeable)
        parts[index] = another(parts[index], _PARTS, rng)
    else:
        parts.append(rng.choice(["self", "iff", "left", "of_le", "eq"]))
    return "_".join(parts).replace("_._", ".")


def change_lemma(proof: Proof, rng: random.Random) -> str:
    word = rng.choice([w for w in proof.words if w.kind == "name" and {".", "_"} & set(w.text[1:])])
    return proof.replaced(word.start, word.end, misnamed(word.text, rng))


def change_hypothesis(proof: Proof, rng: random.Random) -> str:
    return _swap_local(proof, proof.words, rng)


def change_numeral(proof: Proof, rng: random.Random) -> str:
    return change_number(proof, proof.words, rng)


def change_arguments(proof: Proof, rng: random.Random) -> str:
    """Drops one of two neighbours in an application or a list, or swaps them."""
    words = proof.words
    pairs = [
        (first, second)
        for index, first in enumerate(words)
        for second in words[index + 1 : index + 3]
        if first.kind == second.kind == "name"
        and (gap := proof.code[first.end : second.start]) in (" ", ", ")
        and (gap == ", " or second.head in proof.local_names)
        and all(first.start != step.start for step in proof.steps)
    ]
    first, second = rng.choice(pairs)
    swapped = second.text + proof.source[first.end : second.start] + first.text
    return proof.replaced(first.start, second.end, rng.choice([swapped, first.text, second.text]))


def change_direction(proof: Proof, rng: random.Random) -> str:
    words = proof.words
    spots = [(word.start, word.end + 1, "") for word in words if word.text == "←"]
    spots += [(word.end - 5, word.end, "") for word in words if word.text.endswith(".symm")]
    for tactic, bracket in itertools.pairwise(words):
        if (tactic.text, bracket.text) == ("rw", "[") and proof.source[bracket.end] != "←":
            spots.append((bracket.end, bracket.end, "← "))
    return proof.replaced(*rng.choice(spots))


def change_statement(proof: Proof, rng: random.Random) -> str:
    words = proof.theorem.signature
    choice = rng.random()
    if choice < 0.3:
        return change_number(proof, words, rng)
    if choice < 0.75:
        return swap_word(proof, words, _OPERATORS, rng)
    used = [
        word for index, word in enumerate(words) if word.text in (w.text for w in words[:index])
    ]
    return _swap_local(proof, used, rng)


def truncate(proof: Proof, rng: random.Random) -> str:
    ends = [step.end for step in proof.steps if step.end < proof.theorem.end]
    if not ends or rng.random() < 0.2:
        ends = [word.end for word in proof.words[:-1]]
    return proof.replaced(rng.choice(ends), proof.theorem.end, "")


def give_up(proof: Proof, rng: random.Random) -> str:
    step = rng.choice([step for step in proof.steps if proof.is_tactic_step(step)])
    return proof.replaced(step.start, step.block_end, rng.choice(["sorry", "sorry", "admit"]))


BREAKING: dict[Edit, float] = {
    drop_step: 3, swap_steps: 2, repeat_step: 0.7, add_step: 1.5, change_tactic: 2.5, shortcut: 4,
    change_lemma: 2.5, change_hypothesis: 3, change_numeral: 1.5, change_arguments: 2.5,
    change_direction: 2, change_statement: 1.5, truncate: 0.7, give_up: 0.3,
}  # fmt: skip
