"""`field_simp`: a comparison multiplied by its denominators, where their signs allow it."""

from collections import Counter
from functools import reduce

from ...algebra.arithmetic import INTEGER, small_numeral
from ...algebra.formulas import Formula, plain
from .goals import Goal
from .positivity import NONZERO, POSITIVE, Signs

Factors = Counter[Formula]
_ONE = Formula("1")


def _product(factors: Factors) -> Formula:
    powers = [
        factor if count == 1 else Formula("^", (factor, Formula(str(count))))
        for factor, count in factors.items()
        if count > 0
    ]
    return reduce(lambda a, b: Formula("*", (a, b)), powers) if powers else _ONE


def _factors(term: Formula) -> Factors:
    """With a negative exponent for each denominator."""
    head, parts = term
    found: Factors = Counter()
    if head in ("*", "/"):
        found = _factors(parts[0])
        (found.update if head == "*" else found.subtract)(_factors(parts[1]))
    elif head == "^" and (exponent := small_numeral(parts[1])) is not None:
        found.update({factor: count * exponent for factor, count in _factors(parts[0]).items()})
    elif head in ("+", "-"):
        found, sides = _apart(*map(_factors, parts))
        found[Formula(head, tuple(map(_product, sides)))] += 1
    elif term != _ONE:
        found[term] = 1
    return found


def _apart(left: Factors, right: Factors) -> tuple[Factors, tuple[Factors, Factors]]:
    """What two products have in common, denominators included, and the rest of each."""
    common = Counter({factor: min(left[factor], right[factor]) for factor in (*left, *right)})
    return common, (left - common, right - common)


def cleared(goal: Goal, comparison: Formula) -> Formula | None:
    """None if a denominator stays."""
    head, sides = plain(comparison)
    if head not in ("<", "≤", "=") or goal.kind_of(comparison) in range(INTEGER + 1):
        return None
    common, rests = _apart(*map(_factors, sides))
    signs, wanted = Signs(goal), NONZERO if head == "=" else POSITIVE
    kept = Counter({f: count for f, count in common.items() if signs.of(f) & wanted != wanted})
    if min(kept.values(), default=0) < 0:
        return None
    real = Formula(goal.usual_type if goal.usual_type in "ℚℝ" else "ℝ")
    return Formula(head, tuple(Formula(":", (_product(kept + rest), real)) for rest in rests))
