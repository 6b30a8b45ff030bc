"""Looks for a Lean file that shows a claim to be false, vacuous or trivial. Only Lean's word counts."""

import math
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction

from leansieve.algebra.formulas import Formula
from leansieve.algebra.simple_points import Point, simple_counterexamples
from leansieve.gen.screening.claims import Claim
from leansieve.lean.pool.dispatch import Check
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.text.brackets import closing_index
from leansieve.text.lexer import texts_of

_POINTS_TRIED = 3
_CORE_CLOSERS = ("rfl", "omega", "simp_all", "decide", "grind")
_MATHLIB_CLOSERS = ("ring1", "omega", "linarith", "positivity", "norm_num", "decide", "grind")
_SIGNS = {
    "√": "Real.sqrt_nonneg", "sqrt": "Real.sqrt_nonneg", "exp": "Real.exp_pos", "rexp": "Real.exp_pos",
    "sin": "Real.sin_mem_Icc", "cos": "Real.cos_mem_Icc",
}  # fmt: skip
_EVALUATE = "norm_num [abs_of_nonneg, abs_of_neg]"
_ROOT = re.compile(r"(?:√|sqrt )(\d{1,12})\b")
_DIGITS = 10**4


class Budget:
    """Checks files until their seconds are spent. No one check may take more than half of them."""

    def __init__(self, check: Check, seconds: float) -> None:
        self._check, self._left, self._longest = check, seconds, seconds / 2

    def check(self, lean: str, statement: str | None = None) -> Verdict:
        if self._left <= 0:
            return Verdict("timeout")
        verdict = self._check(Attempt(lean, statement), self._longest)
        self._left -= verdict.seconds
        return verdict

    def first_valid(self, files: Iterable[str], statement: str | None = None) -> str | None:
        return next((lean for lean in files if self.check(lean, statement).valid), None)


def proof_of_triviality(claim: Claim, budget: Budget) -> str | None:
    closers = _MATHLIB_CLOSERS if claim.has_mathlib else _CORE_CLOSERS
    return budget.first_valid(
        (claim.problem.file(["intros", tactic]) for tactic in closers), claim.source
    )


def proof_of_vacuity(claim: Claim, budget: Budget) -> str | None:
    """A proof of `False` from the claim's hypotheses."""
    # To derive a contradiction may be the very task, and numbers that fit need no Lean.
    if texts_of(claim.conclusion) in ([], ["False"]) or (claim.examples.fit == 1).any():
        return None
    facts = list(dict.fromkeys(_signs(claim))) if claim.has_mathlib else []
    tactics = (
        ["omega", "nlinarith", "simp_all"] if claim.has_mathlib else ["omega", "simp_all", "grind"]
    )
    return budget.first_valid(
        claim.with_false_conclusion(["intros", *facts, tactic]) for tactic in tactics
    )


def _signs(claim: Claim) -> Iterator[str]:
    """What arithmetic does not know of the hypotheses' terms, such as that no root is negative."""
    words = [word for word in claim.theorem.signature if word.start < claim.conclusion[0].start]
    for index, word in enumerate(words[:-1]):
        if lemma := _SIGNS.get(word.text.removeprefix("Real.")):
            end = closing_index(words, index + 1) if words[index + 1].text == "(" else index + 1
            pattern = "obtain ⟨_, _⟩" if lemma.endswith("Icc") else "have"
            yield f"try {pattern} := {lemma} {' '.join(claim.text_of(words[index + 1 : end + 1]).split())}"
    for inside in re.findall(
        r"(?<![\w)|])\|(\S[^|\n]*)\||abs (\([^()\n]*\)|\w+)", claim.text_of(words)
    ):
        yield f"try have := abs_nonneg ({''.join(inside)})"


def proof_of_falsity(claim: Claim, budget: Budget) -> str | None:
    """A proof of the claim's negation, from a counterexample."""
    if claim.has_section_variables:
        return None
    evaluate = (
        f"first | ({_EVALUATE}; done) | decide" if claim.has_mathlib else "first | decide | omega"
    )
    points = simple_counterexamples(claim.formula) if claim.examples.points else [{}]
    for point in points[:_POINTS_TRIED]:
        arguments = " ".join(_arguments(claim.formula, point, f"(by {evaluate})"))
        start = ["intro claim", f"refine absurd (@claim {arguments}) ?_".replace(" )", ")")]
        if not claim.has_mathlib:
            found = budget.first_valid([claim.negated([*start, evaluate])])
        else:
            found = _evaluated(claim, start, budget)
        if found:
            return found
    return None


def _evaluated(claim: Claim, start: list[str], budget: Budget) -> str | None:
    verdict = budget.check(lean := claim.negated([*start, _EVALUATE]))
    if verdict.valid:
        return lean
    roots = sorted(set(map(int, _ROOT.findall(verdict.error or ""))))
    bounds = [step for number in roots for step in _bounds_on_root(number)]
    ending = [_EVALUATE, *bounds, "all_goals (intros; nlinarith)"] if roots else ["decide"]
    return budget.first_valid([claim.negated([*start, *ending])])


def _bounds_on_root(number: int) -> Iterator[str]:
    below, root = math.isqrt(number * _DIGITS**2), f"Real.sqrt {number}"
    yield f"have : {below} / {_DIGITS} ≤ {root} := Real.le_sqrt_of_sq_le (by norm_num)"
    yield f"have : {root} < {below + 1} / {_DIGITS} := (Real.sqrt_lt' (by norm_num)).2 (by norm_num)"


def _arguments(formula: Formula, point: Point, proof: str) -> Iterator[str]:
    """A value for each variable and a proof for each hypothesis, in the claim's order."""
    given: set[str] = set()
    while formula.head in ("∀", "→") and formula.parts:
        name = formula.parts[0].head
        if formula.head == "∀" and (name in given or name not in point):
            return
        given.add(name)
        yield proof if formula.head == "→" else _numeral(point[name])
        formula = formula.parts[-1]


def _numeral(value: Fraction) -> str:
    return str(value) if str(value).isdigit() else f"({value})".replace("/", " / ")
