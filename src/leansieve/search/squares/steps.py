"""The Lean steps that prove a polynomial inequality by a sum of squares."""

import math
import re
import threading
import time
from collections.abc import Iterator

from cachetools import LRUCache

from leansieve.algebra.linear import Fact
from leansieve.algebra.polynomials import degree_of, printed
from leansieve.search.squares.certificate import Certificate, certificate_for
from leansieve.search.squares.inequality import Inequality
from leansieve.search.squares.terms import Term
from leansieve.search.view import ORDERS, Offer, View, bracketed, listed

_FIELDS = {"Real": "ℝ", "Rat": "ℚ"}
_WEIGHT = 20.0
"""The sum is exact, so Lean will take it unless we misread the goal."""
_MOST_SECONDS = 3.0
_MOST_CHARACTERS = 7000
_MOST_BARE_EXPONENTS = 16
_EXPONENT = re.compile(r"(?<= \^ )\d+")
# Many steps only rearrange a goal, and leave its polynomials as they were.
_known = LRUCache[Inequality, Certificate | None](256)
_lock = threading.Lock()


def offers(view: View, seconds: float) -> Iterator[Offer]:
    field = next((sign for sort, sign in _FIELDS.items() if sort in view.sorts), None)
    if not (field and view.is_nonlinear and view.goal.target.sort in ORDERS):
        return
    facts = [(fact.name, fact.type.text) for fact in view.facts[::-1]]
    if not (inequality := Inequality.of(view.goal.target.text, facts)):
        return
    others = {local.name for local in view.variables if local.type.sort not in _FIELDS}
    if any(atom.name in others for atom in inequality.claim.polynomial.ring.symbols):
        return
    if certificate := _certificate(inequality, min(seconds, _MOST_SECONDS)):
        steps = "\n".join(map(_typed, _steps(inequality, certificate, view, f"(0 : {field})")))
        yield _WEIGHT * (len(steps) <= _MOST_CHARACTERS), steps


def _certificate(inequality: Inequality, seconds: float) -> Certificate | None:
    with _lock:
        if inequality in _known:
            return _known[inequality]
    found = certificate_for(inequality, deadline := time.monotonic() + seconds)
    if found or seconds == _MOST_SECONDS or time.monotonic() < deadline:
        with _lock:
            _known[inequality] = found
    return found


def _steps(
    inequality: Inequality, certificate: Certificate, view: View, zero: str
) -> Iterator[str]:
    relation, (base, power) = inequality.claim.relation, certificate.multiplier
    used = {fact for term in certificate.terms for fact in term.factors}
    for number, fact in enumerate((sign for sign in inequality.signs if sign in used), 1):
        # `positivity` finds a factor's sign among the hypotheses only if it is spelled the same.
        claim = f"{fact.relation} {printed(fact.polynomial)}"
        if f"0 {claim}" not in view.claims.split("\n")[1:]:
            yield f"have {view.fresh(f'sign{number}')} : {zero} {claim} := by {_from([fact])}"
    # Lean is much quicker with whole numbers.
    parts = [*(term.coefficient for term in certificate.terms), *certificate.quotients]
    scale = math.lcm(*(value.denominator for part in parts for value in part.values()))
    name = view.fresh("squares")
    total = " + ".join(_printed_term(term, scale) for term in certificate.terms)
    yield f"have {name} : {zero} {relation} {total} := by positivity"
    if power:
        shown = _from(inequality.linear_signs) if degree_of(base) == 1 else "positivity"
        positive = f"(show {zero} < {printed(base)} by {shown})"
        positive = f"(pow_pos {positive} {power})" if power > 1 else positive
        rule = (
            "lt_of_mul_lt_mul_left ?_ {}.le" if relation == "<" else "le_of_mul_le_mul_left ?_ {}"
        )
        yield f"refine {rule.format(positive)}"
    pairs = zip(certificate.quotients, inequality.equations, strict=True)
    used_equations = (f"{bracketed(printed(scale * q))} * {fact.name}" for q, fact in pairs if q)
    whole = " + ".join([name, *used_equations])
    yield f"linear_combination {f'{bracketed(whole)} / {scale}' if scale > 1 else whole}"


def _typed(step: str) -> str:
    """Lean goes over the whole term again for each exponent whose type it has to guess."""
    is_slow = len(_EXPONENT.findall(step)) > _MOST_BARE_EXPONENTS
    return _EXPONENT.sub(r"(\g<0> : ℕ)", step) if is_slow else step


def _from(facts: list[Fact]) -> str:
    return listed("linarith only", [fact.name for fact in facts])


def _printed_term(term: Term, scale: int) -> str:
    factors = [bracketed(printed(fact.polynomial)) for fact in term.factors]
    square = [f"{bracketed(printed(term.root))} ^ 2"] if term.root != 1 else []
    number = [printed(scale * term.coefficient)] if scale * term.coefficient != 1 else []
    return " * ".join([*number, *factors, *square]) or "1"
