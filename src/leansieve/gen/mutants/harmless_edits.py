"""Edits that mostly keep a proof valid, so that "was edited" does not mean "invalid"."""

import random
import re

from leansieve.gen.mutants.breaking_edits import Edit
from leansieve.syntax.claims.binders import binders_and_claim, bound_names, renamed
from leansieve.syntax.tactics.proof import Proof
from leansieve.text.lexer import code_tokens

_FRESH = ("h", "h0", "h5", "hz", "hw", "w", "u", "aux", "key", "fact", "h₄", "H", "hc", "e", "j")
_ASIDES = ("have {} : True := trivial", "have {} : 0 < 1 := by decide", "have {} : 2 = 2 := rfl")
_SYNONYMS = (
    (r"^exact (\w+)$", ("assumption", r"apply \1", r"simpa using \1", "trivial")),
    (r"^exact (.+)$", (r"apply \1", r"refine \1", r"exact (\1)")),
    (r"^exact (⟨.+⟩)$", (r"refine \1",)),
    (r"^exact (\S+) (\w+|\([^()]*\))$", (r"apply \1{next}exact \2", r"refine \1 ?_{next}exact \2")),
    (r"^exact ⟨([^,⟨]+), ([^,]+)⟩$", (r"refine ⟨\1, ?_⟩{next}exact \2",)),
    (r"^exact Or.inl (.+)$", (r"left{next}exact \1",)),
    (r"^exact Or.inr (.+)$", (r"right{next}exact \1",)),
    (r"^exact ([^⟨.].* .*)$", (r"have {name} := \1{next}exact {name}",)),
    (r"^omega$", ("grind", "lia", "all_goals omega", "first | rfl | omega", "simp_all <;> omega")),
    (r"^rfl$", ("exact rfl", "trivial", "simp", "decide", "first | rfl | simp")),
    (r"^decide$", ("simp", "omega", "trivial", "exact by decide")),
    (r"^constructor$", ("refine ⟨?_, ?_⟩", "apply And.intro", "apply Iff.intro")),
    (r"^left$", ("apply Or.inl", "refine Or.inl ?_")),
    (r"^right$", ("apply Or.inr", "refine Or.inr ?_")),
    (r"^intro (\w+) (.+)$", (r"intro \1{next}intro \2", r"rintro \1 \2")),
    (r"^intro (.+)$", (r"rintro \1", r"intros \1")),
    (r"^obtain (⟨.+⟩) := (.+)$", (r"rcases \2 with \1", r"have \1 := \2", r"let \1 := \2")),
    (r"^rcases (\w+) with (.+)$", (r"obtain \2 := \1",)),
    (r"^rw \[([^,]+), (.+)\]$", (r"rw [\1]{next}rw [\2]", r"simp only [\1, \2]")),
    (r"^rw (\[.+\])$", (r"simp only \1", r"simp \1")),
    (r"^unfold (\w+)(.*)$", (r"simp only [\1]\2", r"dsimp only [\1]\2", r"rw [\1]\2")),
    (r"^simp (\[.+\])$", (r"simp_all \1", r"grind \1", r"simp \1 <;> omega")),
    (r"^simp \[(.+)\]$", (r"simp [\1, Nat.add_comm]", r"simp [*, \1]")),
    (r"^simp$", ("simp_all", "grind", "simp [*]")),
    (r"^exists (.+)$", (r"refine ⟨\1, ?_⟩",)),
    (r"^assumption$", ("trivial", "simp_all", "exact ‹_›")),
)


def fresh_name(proof: Proof, rng: random.Random) -> str:
    used = {word.head for word in code_tokens(proof.source)}
    return rng.choice([name for name in _FRESH if name not in used])


def rename(proof: Proof, rng: random.Random) -> str:
    given = bound_names(proof.theorem.signature)
    old = rng.choice([name for name in proof.local_names if name not in given])
    start, end = proof.words[0].start, proof.theorem.end
    return proof.replaced(
        start, end, renamed(proof.source[start:end], {old: fresh_name(proof, rng)})
    )


def add_comment(proof: Proof, rng: random.Random) -> str:
    step = rng.choice([step for step in proof.steps if proof.starts_line(step)])
    remark = rng.choice(["the main step", "no sorry is needed here", "this should close the goal"])
    return proof.replaced(step.start, step.start, f"-- {remark}{proof.between(step)}")


def add_aside(proof: Proof, rng: random.Random) -> str:
    step = rng.choice([step for step in proof.steps if proof.is_tactic_step(step)])
    name = fresh_name(proof, rng)
    given = rng.choice(bound_names(proof.theorem.signature) or ["0"])
    aside = rng.choice([rng.choice(_ASIDES).format(name), f"have {name} := {given}", "skip"])
    return proof.replaced(step.start, step.start, aside + proof.between(step))


def use_synonym(proof: Proof, rng: random.Random) -> str:
    step, pattern, replacements = rng.choice([
        (step, pattern, replacements)
        for step in proof.steps
        for pattern, replacements in _SYNONYMS
        if re.match(pattern, proof.text(step))
    ])  # fmt: skip
    replacement = rng.choice(replacements).format(
        next=proof.between(step), name=fresh_name(proof, rng)
    )
    return proof.replaced(step.start, step.end, re.sub(pattern, replacement, proof.text(step)))


def join_steps(proof: Proof, rng: random.Random) -> str:
    def is_short(start: int, end: int) -> bool:
        return "\n" not in proof.source[start:end] and proof.source[start] not in "·.|"

    first, second = rng.choice([
        (first, second)
        for first in proof.steps
        for second in proof.steps
        if second.start == first.following
        and is_short(first.start, first.end)
        and is_short(second.start, second.end)
    ])  # fmt: skip
    return proof.replaced(first.end, second.start, rng.choice(["; ", "; ", " <;> "]))


def restate(proof: Proof, rng: random.Random) -> str:
    """Proves the claim under a name first, or says it again, as provers like to."""
    _, words = binders_and_claim(proof.theorem.signature)
    claim = " ".join(proof.code[words[0].start : proof.theorem.signature_end].split())
    start, end = proof.words[0].start, proof.theorem.end
    first, *rest = proof.source[start:end].split("\n")
    margin = proof.steps[0].column if proof.steps and rest else 0
    lines = [first if proof.is_tactic else f"exact {first}", *(line[margin:] for line in rest)]
    name = fresh_name(proof, rng)
    only_exact = not proof.is_tactic and rng.random() < 0.5
    if not only_exact and rng.random() < 0.4:
        lines = [f"show {claim}", *lines]
    elif not only_exact:
        lines = [f"have {name} : {claim} := by", *(f"  {line}" for line in lines), f"exact {name}"]
    body = "".join(f"\n  {line}" for line in lines)
    return proof.replaced(proof.theorem.signature_end, end, f" := by{body}")


HARMLESS: dict[Edit, float] = {
    rename: 0.5, add_comment: 0.15, add_aside: 0.6, use_synonym: 7, join_steps: 1, restate: 0.8,
}  # fmt: skip
