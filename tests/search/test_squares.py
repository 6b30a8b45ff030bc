import math
import random
from types import SimpleNamespace

import pytest
import sympy

from leansieve.algebra.factoring import comparison
from leansieve.algebra.polynomials import printed
from leansieve.search.squares.certificate import certificate_for
from leansieve.search.squares.inequality import Inequality
from leansieve.search.squares.steps import offers
from leansieve.search.view import View

POSITIVE = ["0 < a", "0 < b", "c > 0"]
TRUE = {
    "tight in four places": (
        "3 * (a ^ 3 * b + b ^ 3 * c + c ^ 3 * a) ≤ (a ^ 2 + b ^ 2 + c ^ 2) ^ 2",
        [],
    ),
    "only with a multiplier": (
        "a ^ 3 + b ^ 3 + c ^ 3 + 3 * a * b * c ≥ a * b * (a + b) + b * c * (b + c) + c * a * (c + a)",
        POSITIVE,
    ),
    "on a surface": ("a + b + c ≤ a ^ 2 + b ^ 2 + c ^ 2", [*POSITIVE, "a * b * c = 1"]),
    "two equations": ("3 * c ≤ 7", ["a ^ 2 + b ^ 2 + c ^ 2 = 9", "a + b + c = 5"]),
    "strict": ("2 * a * b * c < a ^ 3 + b ^ 3 + c ^ 3", POSITIVE),
    "sides of a triangle": (
        "(a + b - c) * (b + c - a) * (c + a - b) ≤ a * b * c",
        [*POSITIVE, "c < a + b", "a < b + c", "b < c + a", "0 < a * b"],
    ),
    "a root": ("2 * √(a * b) * c ≤ a * b + c ^ 2", ["√(a * b) ^ 2 = a * b"]),
    "bars": ("2 * |a - b| ≤ (a - b) ^ 2 + 1", ["|a - b| ^ 2 = (a - b) ^ 2"]),
}


def certified(claim, facts):
    """Whether there is a certificate. If so, it is checked as Lean would check it."""
    inequality = Inequality.of(claim, [(f"h{n}", text) for n, text in enumerate(facts)])
    if not (found := inequality and certificate_for(inequality, math.inf)):
        return False
    total = sum(term.expanded() for term in found.terms)
    pairs = zip(found.quotients, inequality.equations, strict=True)
    total += sum(quotient * fact.polynomial for quotient, fact in pairs)
    assert total == inequality.claim.polynomial * found.multiplier.base**found.multiplier.exponent
    assert all(term.coefficient.is_ground and term.coefficient.LC > 0 for term in found.terms)
    assert {fact for term in found.terms for fact in term.factors} <= set(inequality.signs)
    return True


@pytest.mark.parametrize("kind", TRUE)
def test_a_true_inequality_is_an_exact_sum_of_squares(kind):
    assert certified(*TRUE[kind])


@pytest.mark.parametrize(
    ("claim", "facts"),
    [
        ("3.0001 * a * b * c ≤ a ^ 3 + b ^ 3 + c ^ 3", POSITIVE),
        ("3 * a * b * c ≤ a ^ 3 + b ^ 3 + c ^ 3", POSITIVE[:2]),
        ("2 * a * b < a ^ 2 + b ^ 2", POSITIVE),
        ("0 < a * b ^ 2", ["0 < a", "0 ≤ b"]),
        ("a * a ≤ a ^ 2", []),
        ("a * b ≤ 1", ["a * b = 1"]),
        (f"a ≤ 1{'0' * 400} * a ^ 2", []),
        ("0 ≤ (a + b + c) ^ 40", []),
        ("0 ≤ (a + b + c + x + y + z + 1) ^ 12", []),
        ("a ≤ (((9 ^ 50) ^ 50) ^ 50) ^ 50 * a ^ 2", []),
        ("0 ≤ a ^ 2 / b", POSITIVE),
        ("(a * a + 3) / 9999 ≤ 16 * a ^ 4 + (4 + 4 * b * c + 3 * b) ^ 2", ["0 < b"]),
        ("0 ≤ a * b", ["0 ≤ a ∨ 0 ≤ b", "∀ (x : ℝ), 0 ≤ a * b * x"]),
    ],
)
def test_there_is_none_for_what_is_false_trivial_or_unread(claim, facts):
    assert not certified(claim, facts)


def drawn(rng, degree):
    terms = (
        " * ".join([str(rng.randint(1, 4)), *rng.choices("abc", k=rng.randint(0, degree))])
        for _ in range(rng.randint(1, 3))
    )
    return f"({rng.choice([' + ', ' - ']).join(terms)})"


def test_any_certificate_is_exact_and_most_sums_of_squares_are_found_again():
    rng, found = random.Random(0), []
    for _ in range(20):
        facts = [f"{drawn(rng, 2)} {rng.choice('=≤<≥')} {drawn(rng, 1)}" for _ in range(2)]
        certified(f"{drawn(rng, 3)} {rng.choice('≤<')} {drawn(rng, 2)}", facts)
        found.append(certified(f"0 ≤ {drawn(rng, 2)} ^ 2 + a * {drawn(rng, 1)} ^ 2", ["0 ≤ a"]))
    assert sum(found) >= 18


def test_a_printed_polynomial_reads_back():
    rng, ring = random.Random(1), sympy.ring("a b c", "QQ")[0]
    for _ in range(30):
        polynomial = comparison(f"{drawn(rng, 3)} / 3 < {drawn(rng, 2)} ^ 2")[1].set_ring(ring)
        assert comparison(f"0 < {printed(polynomial)}")[1].set_ring(ring) == polynomial


def test_facts_that_follow_from_others_are_left_out():
    claim, facts = TRUE["sides of a triangle"]
    signs = Inequality.of(claim, [(text, text) for text in facts]).signs
    assert [fact.name for fact in signs] == facts[3:6]


def steps_for(claim, sort, **facts):
    def local(name, text, sort, is_prop):
        return SimpleNamespace(
            name=name, type=SimpleNamespace(text=text, sort=sort, is_prop=is_prop)
        )

    known = [local("x", "ℝ", "Real", False), local("a", "", sort, False)]
    known += [local(name, text, "LE.le", True) for name, text in facts.items()]
    goal = SimpleNamespace(locals=known, terms=[], target=local("", claim, "LE.le", True).type)
    return [steps.splitlines() for _, steps in offers(View(goal, [], []), math.inf)]


def test_the_steps_hide_no_hypothesis_and_are_only_for_fields():
    assert steps_for("(a - 2) * (2 * a - 1) ≤ (a - 2) * a ^ 2", "Real", squares="2 ≤ a") == [
        [
            "have sign1 : (0 : ℝ) ≤ a - 2 := by linarith only [squares]",
            "have squares1 : (0 : ℝ) ≤ (a - 2) * (a - 1) ^ 2 := by positivity",
            "linear_combination squares1",
        ]
    ]
    assert steps_for("2 * a - 1 ≤ a ^ 2", "Nat") == []
