"""Sines, logarithms and powers: their laws and bounds, after which algebra can treat them as unknowns."""

import re
from collections.abc import Iterator
from itertools import combinations

from sympy import factorint

from leansieve.search.view import ORDERS, Offer, View, bracketed, listed, words_of

_MOST_TERMS = 4
_PI = re.compile(r"π|Real\.pi\b")
_SIDE = "first | positivity | linarith | nlinarith"
_ANGLE_LAWS = [
    f"Real.{function}_{law}"
    for function in ("sin", "cos")
    for law in ("add", "sub", "neg", "two_mul", "three_mul")
]
_LOG_LAWS = [f"Real.log_{law}" for law in ("mul", "div", "pow", "inv", "exp", "sqrt")]


def offers(view: View) -> Iterator[Offer]:
    yield from _angles(view)
    yield from _logarithms(view)
    if exponents := _arguments(view, "exp"):
        bounds = [
            f"Real.{law} {exponent}"
            for exponent in exponents
            for law in ("exp_pos", "add_one_le_exp")
        ]
        yield 2.0 * view.is_untried("exp_pos"), "\n".join(f"have := {fact}" for fact in bounds)
        laws = ["Real.exp_add", "Real.exp_sub", "Real.exp_neg"]
        yield 1.0 * view.is_untried(laws[0]), listed("simp only", laws) + " at *"
    if _PI.search(view.claims):
        yield 1.0 * view.is_untried("pi_pos"), "have := Real.pi_pos"


def _arguments(view: View, *functions: str) -> list[str]:
    """As Lean prints them, with their brackets."""
    heads = [f"Real.{name}" for name in functions]
    found = (term.text.partition(" ")[2] for term in view.goal.terms if term.head in heads)
    return list(dict.fromkeys(found))[:_MOST_TERMS]


def _angles(view: View) -> Iterator[Offer]:
    if _arguments(view, "tan"):
        yield 2.0, "simp only [Real.tan_eq_sin_div_cos] at *"
    if not (angles := _arguments(view, "sin", "cos")):
        return
    if any(" " in angle or "-" in angle for angle in angles):
        yield 3.0 * view.is_untried(_ANGLE_LAWS[0]), listed("simp only", _ANGLE_LAWS) + " at *"
    circles = [f"Real.sin_sq_add_cos_sq {angle}" for angle in angles]
    yield 2.0, "\n".join([*(f"have := {fact}" for fact in circles), "grind"])
    if view.goal.target.sort not in (*ORDERS, "False", "Eq"):
        return
    values = [term.text for term in view.goal.terms if term.head in ("Real.sin", "Real.cos")]
    values = values[:_MOST_TERMS]
    limits = [
        f"Real.{law.format(name)} {angle}"
        for name in ("sin", "cos")
        for angle in _arguments(view, name)
        for law in ("{}_le_one", "neg_one_le_{}")
    ]
    squares = [f"sq_nonneg ({a} {sign} {b})" for a, b in combinations(values, 2) for sign in "-+"]
    yield 3.0, listed("nlinarith", limits)
    yield 2.0, listed("nlinarith", [*circles, *squares])
    if not view.is_untried("sin_sq_add_cos_sq"):
        return
    steps = [f"have := {fact}" for fact in (*circles, *limits)]
    yield 1.5, "\n".join(steps)
    if _PI.search(view.claims) and view.is_untried("sin_pos_of"):
        side = "(by linarith [Real.pi_pos])"
        signs = (
            "sin_pos_of_pos_of_lt_pi (x := {0}) {1} {1}",
            "sin_nonneg_of_nonneg_of_le_pi (x := {0}) {1} {1}",
            "cos_pos_of_mem_Ioo (x := {0}) ⟨{1}, {1}⟩",
            "cos_nonneg_of_mem_Icc (x := {0}) ⟨{1}, {1}⟩",
        )
        yield 3.0, "\n".join(
            _first_of(*(sign.format(angle, side) for sign in pair))
            for angle in angles
            for pair in (signs[:2], signs[2:])
        )  # fmt: skip


def _first_of(*facts: str) -> str:
    return f"first | {' | '.join(f'have := Real.{fact}' for fact in facts)} | skip"


def _logarithms(view: View) -> Iterator[Offer]:
    if _arguments(view, "logb"):
        yield 4.0, "simp only [Real.logb] at *"
    powers = _real_powers(view)
    for fact in view.facts if view.is_untried("congrArg Real.log") else ():
        if fact.type.sort == "Eq" and any(power in fact.type.text for power in powers):
            yield 2.0, f"replace {fact.name} := congrArg Real.log {fact.name}"
    if not (arguments := _arguments(view, "log")):
        return
    laws = [*_LOG_LAWS, *["Real.log_rpow"] * bool(powers)]
    yield 3.0 * view.damping("log_mul"), listed("simp (disch := positivity) only", laws) + " at *"
    if factored := list(_by_primes(view)):
        yield 4.0, listed("simp only", factored) + " at *"
    if view.goal.target.sort in ORDERS:
        joined = listed("simp (disch := positivity) only", ["← Real.log_mul", "← Real.log_div"])
        yield 1.5, f"try {joined}\nfirst | apply Real.log_le_log | apply Real.log_lt_log"
    steps = []
    for argument in arguments:
        above, below = (
            f"(x := {argument}) (by {_SIDE})",
            f"(x := {argument}) (by {_SIDE}) (by {_SIDE})",
        )
        steps.append(_first_of(f"log_pos {above}", f"log_nonneg {above}", f"log_nonpos {below}"))
        steps += [] if argument.isdigit() else [_first_of(f"log_le_sub_one_of_pos {above}")]
    yield 2.5 * view.is_untried("log_nonpos"), "\n".join(steps)


def _real_powers(view: View) -> list[str]:
    """Those whose exponent has a real variable."""
    reals = {local.name for local in view.variables if local.type.sort == "Real"}
    powers = (term.text for term in view.goal.terms if term.head == "HPow.hPow")
    return [text for text in powers if reals & words_of(text.rpartition(" ^ ")[2])]


def _by_primes(view: View) -> Iterator[str]:
    """Equations such as `log 12 = 2 * log 2 + 1 * log 3`, with their proofs."""
    for number in dict.fromkeys(map(int, re.findall(r"\blog (\d{1,9})\b", view.claims))):
        powers = factorint(number)
        if sum(powers.values()) > 1:
            total = " + ".join(f"{power} * Real.log {prime}" for prime, power in powers.items())
            product = " * ".join(f"{prime} ^ {power}" for prime, power in powers.items())
            yield bracketed(
                f"show Real.log {number} = {total} by "
                f"rw [show ({number} : ℝ) = {product} by norm_num]; "
                "simp (disch := positivity) only [Real.log_mul, Real.log_pow]; norm_num"
            )
