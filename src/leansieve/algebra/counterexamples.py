"""Tries a claim on numbers that satisfy its hypotheses. The same text always gets the same numbers.

It is floating point, on a guess at what Lean reads: an input to a model or a search, never a verdict.
"""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..text.lexer import code_tokens
from .arithmetic import (
    INTEGER,
    NATURAL,
    REAL,
    UNSURE,
    Points,
    Values,
    Variable,
    margin,
    sides,
    truth,
)
from .formulas import NUMBER_TYPES, Formula, claim_of

POINTS = 384
_NEWTON_STEPS = 12
_MOST_UNKNOWNS = 8
_LEAST_SHARE = 0.02
"""A claim must fail at this share of the points. Fewer may be an accident of rounding."""


class Trial(NamedTuple):
    tested: float
    """The share of the points at which the claim could be evaluated."""
    refuted: bool
    """It is false at a point where every hypothesis holds."""
    doubted: float
    """The share of the points at which it seems false, of those that no hypothesis rules out."""
    slack: float
    """The least margin of an inequality: 0 if a point makes it an equality, and at most 1."""


UNTESTED = Trial(0.0, False, 0.0, 1.0)


def conjuncts(formula: Formula) -> Iterator[Formula]:
    if formula.head == "∧":
        for part in formula.parts:
            yield from conjuncts(part)
    else:
        yield formula


def _drawn(kind: int, seed: int) -> Values:
    """A point's variables all come from one family, so that many points satisfy `0 < a ∧ 0 < b`."""
    rng, size = np.random.default_rng(seed), POINTS // 8
    if kind <= INTEGER:
        tops = np.repeat([2, 4, 4, 7, 12, 12, 30, 120], size)
        signed = np.repeat([0, 0, 1, 0, 0, 1, 0, 0], size) * (kind != NATURAL)
        return np.asarray(rng.integers(-tops * signed, tops + 1), dtype=float)
    reals: Values = np.concatenate([
        rng.choice([0.0, 1.0, 1.0, 1.0, 2.0], size), rng.integers(-3, 4, size),
        rng.choice([0.25, 0.5, 1.0, 1.5, 2.0, 3.0], size), rng.random(size),
        np.exp(rng.normal(0, 0.3, size)), np.exp(rng.normal(0, 1.8, size)),
        rng.uniform(1, 6, size), rng.normal(0, 3, size),
    ])  # fmt: skip
    return reals


class Examples:
    """Values for a claim's variables, drawn to satisfy its hypotheses."""

    def __init__(
        self, claim: Formula, start: Points | None = None, moved: Collection[str] | None = None
    ) -> None:
        """The points begin at `start`, if given. Only the `moved` variables are fitted to equations."""
        self.points: dict[str, Variable] = {}
        hypotheses: list[Formula] = []
        while claim.head in ("∀", "→") and claim.parts:
            if claim.head == "→":
                hypotheses += conjuncts(claim.parts[0])
            elif claim.parts[0].head in self.points:
                break  # The hypotheses so far are about another variable of this name.
            else:
                kind = NUMBER_TYPES.index(claim.parts[1].head)
                self.points[claim.parts[0].head] = Variable(kind, _drawn(kind, len(self.points)))
            claim = claim.parts[-1]
        self.conclusion, self.hypotheses = claim, hypotheses
        self.points |= start or {}
        with np.errstate(all="ignore"):
            self._solve([fact for fact in hypotheses if fact.head == "="], moved)
        self.fit = np.min([np.ones(POINTS), *map(self.truth, hypotheses)], axis=0)
        """How surely each point satisfies the hypotheses."""

    def truth(self, formula: Formula) -> Values:
        seeds = iter(range(100, 10**6))
        with np.errstate(all="ignore"):
            found = truth(formula, self.points, lambda kind: _drawn(kind, next(seeds)))
        return np.broadcast_to(found, POINTS)

    def _solve(self, equations: list[Formula], free: Collection[str] | None) -> None:
        """Moves the points onto the equations, as none would lie on `a * b * c = 1` by chance."""
        for left, right in (equation.parts for equation in equations):
            if left.head in self.points and (kind := self.points[left.head].kind) <= INTEGER:
                value = sides(Formula("=", (left, right)), self.points)[1]
                if kind == INTEGER or not np.any(value < 0):
                    self.points[left.head] = Variable(kind, np.round(value) + np.zeros(POINTS))
        names = [name for name, variable in self.points.items() if variable.kind == REAL]
        names = [name for name in names if free is None or name in free]
        usable = [e for e in equations if np.isfinite(margin(e, self.points)).any()]
        if not (usable and 0 < len(names) <= _MOST_UNKNOWNS):
            return
        place = np.array([self.points[name].values for name in names])
        nudges = 1e-7 * np.eye(len(names) + 1)[1:, :, None]
        for _ in range(_NEWTON_STEPS):
            # In proportion to each value, so that small positive ones stay positive.
            scale = abs(place) + 0.02
            nudged = place[:, None] + nudges * scale[:, None]
            moved = self.points | {n: Variable(REAL, v) for n, v in zip(names, nudged, strict=True)}
            blank = np.zeros(nudged.shape[1:])
            gaps = np.array([np.subtract(*sides(e, moved)[:2]) + blank for e in usable])
            gaps = np.nan_to_num(gaps, posinf=0, neginf=0).clip(-1e30, 1e30)
            slopes = ((gaps[:, 1:] - gaps[:, :1]) / 1e-7).transpose(2, 0, 1)
            squares = slopes @ slopes.transpose(0, 2, 1)
            squares += np.eye(len(usable)) * (1e-10 * squares + 1e-20)
            try:
                pulls = np.linalg.solve(squares, gaps[:, 0].T[:, :, None])
            except np.linalg.LinAlgError:  # Near a pole, rounding can swallow the damping.
                break
            place = place - (slopes * pulls).sum(1).T.clip(-3, 3) * scale
        self.points |= {name: Variable(REAL, v) for name, v in zip(names, place, strict=True)}

    def tried(self, formula: Formula) -> Trial:
        possible = self.fit >= UNSURE
        if not possible.any():
            return UNTESTED
        values = self.truth(formula)[possible]
        slack = 1.0
        for part in conjuncts(formula):
            if part.head in ("<", "≤", ">", "≥"):
                with np.errstate(all="ignore"):
                    gaps = np.broadcast_to(abs(margin(part, self.points)), POINTS)[possible]
                slack = float(np.nan_to_num(gaps, nan=1).min(initial=slack))
        refuted = bool(((values == 0) & (self.fit[possible] == 1)).any())
        return Trial(
            float((values != UNSURE).mean()), refuted, float((values < UNSURE).mean()), slack
        )

    def seem_to_refute(self) -> bool:
        """Whether the whole claim seems false."""
        trial = self.tried(self.conclusion)
        return trial.refuted and trial.doubted >= _LEAST_SHARE


@lru_cache(maxsize=16)
def examples_for(signature: str) -> Examples:
    return Examples(claim_of(list(code_tokens(signature))))
