"""Tries all the hints that are on offer for `nlinarith` at once, in a simulation, before Lean tries any.

Lean would take minutes over so many. It is then given only those that the proof needs.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

from leansieve.algebra.arithmetic import TooLargeError
from leansieve.algebra.formulas import Formula
from leansieve.heuristic.simulation import goals as simulated
from leansieve.heuristic.simulation.lemmas import Lemmas
from leansieve.heuristic.simulation.linarith import linarith
from leansieve.heuristic.simulation.terms import Elaborator
from leansieve.lean.worker.goals import Goal
from leansieve.search.hints.borrowed import fitting, hints_in
from leansieve.search.tree import Candidate, patience_for
from leansieve.search.view import listed, words_of
from leansieve.syntax.claims.binders import renamed
from leansieve.text.lexer import code_tokens

_MOST_HINTS = 60
_EFFORT = 5
_SIGNATURES = (
    "sq_nonneg (a : α) : 0 ≤ a ^ 2",
    "pow_two_nonneg (a : α) : 0 ≤ a ^ 2",
    "mul_self_nonneg (a : α) : 0 ≤ a * a",
    "abs_nonneg (a : α) : 0 ≤ |a|",
    "mul_nonneg {a b : α} : 0 ≤ a → 0 ≤ b → 0 ≤ a * b",
    "mul_pos {a b : α} : 0 < a → 0 < b → 0 < a * b",
    "pow_nonneg {a : α} (h : 0 ≤ a) (n : ℕ) : 0 ≤ a ^ n",
    "pow_pos {a : α} (h : 0 < a) (n : ℕ) : 0 < a ^ n",
    "sub_nonneg {a b : α} : 0 ≤ a - b ↔ b ≤ a",
    "sub_pos {a b : α} : 0 < a - b ↔ b < a",
    "LT.lt.le {a b : α} : a < b → a ≤ b",
    "Real.sqrt_nonneg (a : ℝ) : 0 ≤ √a",
)
_LEMMAS = Lemmas(f"{line.split()[0]}\t{line}" for line in _SIGNATURES)


def pooled(goal: Goal, candidates: list[Candidate], given: Sequence[str] = ()) -> list[Candidate]:
    """`given` are hints from attempts on the same theorem. They get a pool of their own."""
    calls = {
        candidate.tactic: hints_in(candidate.tactic, goal)
        for candidate in candidates
        if candidate.tactic.startswith("nlinarith") and "\n" not in candidate.tactic
    }
    if not calls:
        return candidates
    try:
        model = simulated.Goal.of(list(code_tokens(goal.signature)))
        offered = [hint for hints in calls.values() for hint in hints]
        claims = _claims(model, [*offered, *_more_hints(model, words_of(goal.target.text))])
        found = _needed(model, claims)
        if found is None and (given := fitting(given, goal)):
            found = _needed(model, _claims(model, [*given, *_turned(model, given), *offered]))
    except (TooLargeError, RecursionError):
        return candidates
    if found is not None:
        tactic = listed("nlinarith", found)
        first = Candidate(
            tactic, 2 * max(candidate.prior for candidate in candidates), patience_for(tactic)
        )
        return [first, *(candidate for candidate in candidates if candidate.tactic != tactic)]
    # Lean prints a cast without its type.
    if "↑" in goal.signature or not (
        model.knows_its_comparisons and model.understands(model.claim)
    ):
        return candidates
    hopeless = {tactic for tactic, hints in calls.items() if claims.keys() >= set(hints)}
    return [candidate for candidate in candidates if candidate.tactic not in hopeless]


def _claims(model: simulated.Goal, hints: list[str]) -> dict[str, Formula]:
    """What each hint proves, for those that we can tell."""
    found = {}
    for hint in list(dict.fromkeys(hints))[:_MOST_HINTS]:
        terms = Elaborator(model, _LEMMAS, ())
        claim = terms.proves(list(code_tokens(hint)))
        sides = (obligation.goal for obligation in terms.obligations())
        if not (terms.mismatch or terms.unsure) and all(linarith(side).proves for side in sides):
            found[hint] = claim
    return found


def _needed(model: simulated.Goal, claims: dict[str, Formula]) -> list[str] | None:
    """None if all of them together do not do. Lean's time grows quickly with each hint."""

    def used_of(hints: list[str]) -> list[str] | None:
        attempt = linarith(model, tuple(map(claims.__getitem__, hints)), True, _EFFORT)
        return [hint for hint in hints if claims[hint] in attempt.used] if attempt.proves else None

    if used_of([]) is not None:
        return []
    if (needed := used_of(list(claims))) is None:
        return None
    for hint in reversed(needed):
        needed = (
            hint in needed and used_of([other_hint for other_hint in needed if other_hint != hint])
        ) or needed
    return needed


def _turned(model: simulated.Goal, hints: Sequence[str]) -> Iterator[str]:
    """With the variables in a cyclic order: a prover often writes only some of a symmetric family."""
    used = words_of(" ".join(hints))
    names = [name for name, _ in model.variables if name in used][:4]
    for turn in range(1, len(names)):
        shifted = dict(zip(names, names[turn:] + names[:turn], strict=True))
        yield from (renamed(hint, shifted) for hint in hints)


def _more_hints(model: simulated.Goal, used: set[str]) -> Iterator[str]:
    """Too seldom needed to be worth a call of Lean each."""
    names = [name for name, kind in model.variables if name in used and kind != "ℕ"][:4]
    signed = {
        name: f"(by linarith : 0 ≤ {name})"
        for name in names
        if linarith(model.to_prove(Formula("≤", (simulated.ZERO, Formula(name))))).proves
    }
    yield from (f"mul_nonneg {a} {b}" for a, b in combinations(signed.values(), 2))
    pairs = list(combinations(names, 2))
    roots = [*names, *(f"{a} ^ 2 - {b} ^ 2" for a, b in pairs)]
    if len(names) == 3:
        for a, b, c in (names[turn:] + names[:turn] for turn in range(3)):
            roots += [f"{a} + {b} - 2 * {c}", f"{a} ^ 2 - {b} * {c}", f"{a} + {b} - {c}"]
        roots += [" + ".join(names), " * ".join(names) + " - 1"]
    roots += [f"{a} * {b} - 1" for a, b in pairs[:3]]
    yield from (f"sq_nonneg ({root})" for root in roots)
    for name, sign in signed.items():
        others = [f"{a} - {b}" for a, b in pairs[:3]]
        yield from (f"mul_nonneg {sign} (sq_nonneg ({root}))" for root in [f"{name} - 1", *others])
