"""Edits of Mathlib proofs, after the failures that provers really make. Lean judges each."""

import random
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from leansieve.gen.migration.renames import removed_names
from leansieve.gen.mutants import breaking_edits as general
from leansieve.gen.mutants import harmless_edits
from leansieve.gen.mutants.breaking_edits import Edit, change_number, misnamed, swap_word
from leansieve.syntax.tactics.proof import Proof, Step
from leansieve.text.brackets import closing_index, items_in, split_once, split_outside_brackets
from leansieve.text.lexer import Token, Words

_WEAKER = {
    "nlinarith": (*["linarith"] * 2, "nlinarith", "positivity", "norm_num", "ring_nf", "aesop"),
    "linarith": ("norm_num", "simp", "positivity", "ring_nf", "omega", "assumption"),
    "positivity": ("linarith", "linarith", "norm_num", "simp"),
    "omega": ("linarith", "nlinarith", "simp", "norm_num", "decide"),
    "ring": ("linarith", "simp", "rfl", "norm_num"),
    "norm_num": ("linarith", "simp", "rfl", "ring_nf"),
    "field_simp": ("simp", "norm_num", "ring_nf"),
    "aesop": ("linarith", "simp", "tauto", "simp_all"),
    "simp_all": ("simp", "linarith", "norm_num"),
}
_CLOSERS = ("linarith", "nlinarith", "nlinarith", "norm_num", "simp_all", "ring_nf", "positivity")
_ARITHMETIC = (("+", "-", "*"), ("≤", "≥", "<", "="), ("<", ">", "="), (">", "<"), ("/", "*"))
_LEMMAS = (
    *("mul_comm", "add_comm", "mul_assoc", "sq_nonneg", "mul_pos", "add_pos", "div_le_iff₀"),
    *("le_div_iff₀", "mul_nonneg", "sub_nonneg", "le_antisymm", "pow_two", "abs_le", "le_of_lt"),
)
_BEFORE_TACTICS = ("by", "<;>", ";", "·", "try", "all_goals", "any_goals", "repeat", "(", "|", "=>")


class _Call(NamedTuple):
    """A tactic with its list, as in `nlinarith [sq_nonneg a, h]`."""

    tactic: Token
    end: int
    hints: list[Words]


def _calls(proof: Proof, *tactics: str) -> Iterator[_Call]:
    """Not those after `<;>`, which provers add by the dozen to a goal that is already closed."""
    words = proof.words
    for index, word in enumerate(words):
        following = words[index + 1].text if index + 1 < len(words) else ""
        if word.text not in tactics or following == "only" or words[index - 1].text == "<;>":
            continue
        if following == "[":
            yield _Call(
                word, words[closing_index(words, index + 1)].end, items_in(words, index + 1)
            )
        else:
            yield _Call(word, word.end, [])


def _hinted(proof: Proof, rng: random.Random) -> _Call:
    return rng.choice([call for call in _calls(proof, "nlinarith", "linarith") if call.hints])


def _hints(proof: Proof, call: _Call) -> list[str]:
    return [" ".join(proof.code[hint[0].start : hint[-1].end].split()) for hint in call.hints]


def _with_hints(proof: Proof, call: _Call, hints: list[str]) -> str:
    return proof.replaced(call.tactic.end, call.end, f" [{', '.join(hints)}]" if hints else "")


def _variables(proof: Proof) -> list[str]:
    return [name for name in proof.local_names if len(name) == 1 and name not in "hHfg"]


def _square(proof: Proof, rng: random.Random) -> str:
    names = _variables(proof)
    first = rng.choice(names)
    second = rng.choice([*(name for name in names * 2 if name != first), "1", "2"])
    lemma = rng.choice(["sq_nonneg"] * 3 + ["mul_self_nonneg"])
    return f"{lemma} ({first} {rng.choice('--+')} {second})"


def _lemmas(proof: Proof) -> list[Token]:
    """Compound names in a term's place. A wrong name in a tactic's place would not even parse."""
    starts, words = {step.start for step in proof.steps}, proof.words
    return [
        word
        for before, word in pairwise(words)
        if word.kind == "name"
        and "_" in word.text[1:]
        and word.start not in starts
        and word.text not in _WEAKER
        and (before.text not in _BEFORE_TACTICS or before.text == "(")
        and word.head not in proof.local_names
    ]


def _tactic_step(proof: Proof, rng: random.Random) -> Step:
    return rng.choice([step for step in proof.steps if proof.is_tactic_step(step)])


def drop_hints(proof: Proof, rng: random.Random) -> str:
    call = _hinted(proof, rng)
    hints = _hints(proof, call)
    kept = sorted(rng.sample(range(len(hints)), rng.randrange((len(hints) + 1) // 2)))
    return _with_hints(proof, call, [hints[index] for index in kept])


def wrong_hints(proof: Proof, rng: random.Random) -> str:
    call = _hinted(proof, rng)
    if rng.random() < 0.6:
        guesses = dict.fromkeys(_square(proof, rng) for _ in call.hints[:6])
        return _with_hints(proof, call, list(guesses))
    return swap_word(proof, rng.choice(call.hints), _ARITHMETIC, rng)


def invent_lemma(proof: Proof, rng: random.Random) -> str:
    word = rng.choice(_lemmas(proof))
    return proof.replaced(word.start, word.end, misnamed(word.text, rng))


@cache
def _old_names() -> dict[str, str]:
    return {new[0]: old for old, new in removed_names().items()}


def outdated_lemma(proof: Proof, rng: random.Random) -> str:
    """Provers write the names of the Mathlib that they were trained on."""
    word = rng.choice([word for word in _lemmas(proof) if word.text in _old_names()])
    return proof.replaced(word.start, word.end, _old_names()[word.text])


def wrong_lemma(proof: Proof, rng: random.Random) -> str:
    lemmas = _lemmas(proof)
    word = rng.choice(lemmas)
    return proof.replaced(word.start, word.end, rng.choice([*_LEMMAS, *(w.text for w in lemmas)]))


def false_have(proof: Proof, rng: random.Random) -> str:
    """Changes what a `have` claims, or claims a bound out of the blue."""
    haves = [step for step in proof.steps if proof.text(step).startswith("have ")]
    if haves and rng.random() < 0.75:
        claim = split_outside_brackets(split_once(rng.choice(haves).words, ":=")[0], ":")[1]
        if rng.random() < 0.35:
            return change_number(proof, claim, rng)
        return swap_word(proof, claim, _ARITHMETIC, rng)
    step, names = _tactic_step(proof, rng), _variables(proof)
    claim_text = f"{rng.choice(names)} {rng.choice('≤≥=')} {rng.choice([*names, '1', '2'])}"
    have = f"have {harmless_edits.fresh_name(proof, rng)} : {claim_text} := by nlinarith"
    return _inserted(proof, step, have)


def _inserted(proof: Proof, step: Step, tactic: str) -> str:
    # After a `;` the next step would join this one's `by` block.
    line = tactic if proof.starts_line(step) else f"({tactic})"
    return proof.replaced(step.start, step.start, line + proof.between(step))


def weak_closer(proof: Proof, rng: random.Random) -> str:
    call = rng.choice(list(_calls(proof, *_WEAKER)))
    weaker = rng.choice(_WEAKER[call.tactic.text])
    if proof.code[call.end :].lstrip(" ").startswith("at "):
        weaker = rng.choice(["simp", "norm_num", "ring_nf"])
    keeps_hints = weaker == "linarith" and call.tactic.text == "nlinarith"
    return proof.replaced(call.tactic.start, call.tactic.end if keeps_hints else call.end, weaker)


def hopeful_closer(proof: Proof, rng: random.Random) -> str:
    """One tactic in place of the rest of a block."""
    step, closer = _tactic_step(proof, rng), rng.choice(_CLOSERS)
    if closer == "nlinarith" and _variables(proof):
        closer += f" [{', '.join(dict.fromkeys(_square(proof, rng) for _ in range(3)))}]"
    return proof.replaced(step.start, step.block_end, closer)


def step_after_the_end(proof: Proof, rng: random.Random) -> str:
    last = [step for step in proof.steps if proof.is_tactic_step(step) and not step.following]
    step = rng.choice(last)
    return proof.replaced(step.end, step.end, proof.between(step) + rng.choice(_CLOSERS))


def add_hint(proof: Proof, rng: random.Random) -> str:
    call = rng.choice(list(_calls(proof, "nlinarith", "linarith")))
    return _with_hints(proof, call, [*_hints(proof, call), _square(proof, rng)])


def reorder_hints(proof: Proof, rng: random.Random) -> str:
    call = _hinted(proof, rng)
    return _with_hints(proof, call, rng.sample(_hints(proof, call), len(call.hints)))


def stronger_closer(proof: Proof, rng: random.Random) -> str:
    word = rng.choice(list(_calls(proof, "linarith", "positivity"))).tactic
    return proof.replaced(word.start, word.end, "nlinarith")


def true_have(proof: Proof, rng: random.Random) -> str:
    name, term = harmless_edits.fresh_name(proof, rng), rng.choice(_variables(proof))
    have = f"have {name} : {rng.choice(['0 ≤ {} ^ 2', '{} ^ 2 ≥ 0']).format(term)} := by positivity"
    return _inserted(proof, _tactic_step(proof, rng), have)


def change_tail(proof: Proof, rng: random.Random) -> str:
    """Drops the `<;>` lines after the last tactic, or adds some."""
    step = rng.choice([step for step in proof.steps if step.end == proof.theorem.end])
    kept, found, _ = proof.code[step.start : step.end].partition(f"{proof.between(step)}<;>")
    tails = [] if found else rng.choices(_CLOSERS, k=rng.randint(1, 3))
    tail = "".join(f"\n{' ' * step.column}<;> {closer}" for closer in tails)
    return proof.replaced(step.start + len(kept), step.end, tail)


BREAKING: dict[Edit, float] = {
    drop_hints: 4, wrong_hints: 3, false_have: 3, weak_closer: 3, hopeful_closer: 3,
    invent_lemma: 1.5, outdated_lemma: 2.5, wrong_lemma: 1.5, step_after_the_end: 0.8,
    general.drop_step: 2, general.swap_steps: 0.5, general.change_hypothesis: 1,
    general.change_statement: 5, general.truncate: 0.7, general.give_up: 0.1,
}  # fmt: skip
HARMLESS: dict[Edit, float] = {
    add_hint: 1, reorder_hints: 1, stronger_closer: 1, true_have: 1, change_tail: 2,
    harmless_edits.rename: 0.5, harmless_edits.add_comment: 0.2,
}  # fmt: skip
