"""Whole numbers that can take only a few values: intervals, remainders and finite sets."""

import math
import re
from collections.abc import Iterator

from leansieve.search.view import Offer, View, ranked, words_of

_EACH_CASE = "first | omega | (revert {facts}; decide +kernel) | (norm_num at *; done) | grind"
_MOST_CASES = 130
_MOST_MEMBERS = 5000
_LONGEST_PERIOD = 12


def offers(view: View) -> Iterator[Offer]:
    yield from _sets(view)
    if view.numbers:
        yield from _bounds(view)
        yield from _intervals(view)
        yield from _periods(view)
        yield from _inductions(view)


def _bounds(view: View) -> Iterator[Offer]:
    steps = []
    for fact in view.facts:
        if fact.type.sort == "Nat.Prime":
            steps.append(f"have := {fact.name}.two_le")
        elif fact.type.sort == "Dvd.dvd" and re.search(r"\D ∣ \d+$", fact.type.text):
            kind = "Nat" if "Nat" in view.sorts else "Int"
            steps.append(f"have := {kind}.le_of_dvd (by norm_num) {fact.name}")
    if steps and view.is_untried("two_le", "le_of_dvd"):
        yield 2.0, "\n".join(steps)


def _intervals(view: View) -> Iterator[Offer]:
    facts = "\n".join(fact.type.text for fact in view.facts)
    names = [local for local in view.numbers if local.name in words_of(facts)][:3]
    each = _EACH_CASE.format(facts=" ".join(fact.name for fact in view.facts))
    again, largest = view.damping("interval_cases"), max(view.numerals, default=0)
    tops = sorted({math.isqrt(largest) + 1, *(n for n in view.numerals if 2 < n <= _MOST_CASES)})
    yield from ranked(1.5 * again, (f"interval_cases {local.name} <;> {each}" for local in names))
    yield from ranked(0.3 * again, (f"interval_cases {local.name}" for local in names))
    steps = []
    for top in dict.fromkeys([tops[0], *tops[::-1]]) if view.is_nonlinear else ():
        for local in names if top <= _MOST_CASES else ():
            shown = f"have : {local.name} ≤ {top} := by first | omega | nlinarith"
            if local.type.sort == "Int":
                shown += f"\nhave : -{top} ≤ {local.name} := by first | omega | nlinarith"
            steps.append(f"{shown}\ninterval_cases {local.name} <;> {each}")
    yield from ranked(1.2 * again, steps, 6)


def _sets(view: View) -> Iterator[Offer]:
    """A finite set that a hypothesis describes is computed, once its members have a bound."""
    for fact in view.facts:
        described = re.fullmatch(r"∀ \((\S+) : (ℕ|ℤ)\), \1 ∈ (\S+) ↔ (.*)", fact.type.text)
        if not described or not any(
            local.name == described[3] and local.type.sort == "Finset" for local in view.variables
        ):
            continue
        member, kind, name, condition = described.groups()
        largest = max(map(int, re.findall(r"\b\d{1,9}\b", condition)), default=1)
        for top in dict.fromkeys(min(n, _MOST_MEMBERS) for n in (largest, 3 * largest + 20)):
            ends = f"0 {top}" if kind == "ℕ" else f"(-{top}) {top}"
            yield 2.5, "\n".join([
                f"suffices bound : ∀ {member} : {kind}, ({condition}) → {member} ∈ Finset.Icc {ends} by",
                f"  obtain rfl : {name} = (Finset.Icc {ends}).filter",
                f"      fun {member} : {kind} => {condition} := by",
                f"    ext {member}",
                f"    rw [{fact.name}, Finset.mem_filter]",
                "    exact ⟨fun h => ⟨bound _ h, h⟩, And.right⟩",
                "  decide +kernel",
            ])  # fmt: skip


def _periods(view: View) -> Iterator[Offer]:
    """The remainders of `2 ^ n` repeat, which induction shows and `omega` can then use."""
    moduli = {
        int("".join(pair)) for pair in re.findall(r"% (\d{1,4})\b|\b(\d{1,4}) ∣", view.claims)
    }
    naturals = {local.name for local in view.numbers if local.type.sort == "Nat"}
    for base, name in dict.fromkeys(re.findall(r"\b(\d{1,9}) \^ (\w+)", view.claims)):
        for modulus in sorted(moduli - {0, 1}) if name in naturals else ():
            rests = [pow(int(base), n, modulus) for n in range(_LONGEST_PERIOD + 1)]
            if 1 in rests[1:]:
                period = rests.index(1, 1)
                cases = (
                    f"k % {period} = {n} ∧ {base} ^ k % {modulus} = {rests[n]}"
                    for n in range(period)
                )
                yield 2.0, "\n".join([
                    f"have period (k : ℕ) : {' ∨ '.join(cases)} := by",
                    "  induction k with",
                    "  | zero => decide",
                    "  | succ k ih => rw [pow_succ]; omega",
                    f"have := period {name}",
                    "omega",
                ])  # fmt: skip


def _inductions(view: View) -> Iterator[Offer]:
    naturals = {local.name for local in view.numbers if local.type.sort == "Nat"}
    for fact in view.facts:
        bound = re.fullmatch(r"\d+ [≤<] (\w+)|(\w+) [≥>] \d+", fact.type.text)
        if bound and (name := bound[1] or bound[2]) in naturals:
            is_recursive = re.search(rf"[∑∏!]|factorial|\^ \(?.*{name}", view.goal.target.text)
            weight = (1.5 if is_recursive else 0.2) * view.damping("induction")
            yield weight, f"induction {name}, {fact.name} using Nat.le_induction"
