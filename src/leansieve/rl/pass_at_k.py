"""The unbiased estimate of pass@k, with intervals over problems."""

from collections.abc import Sequence
from statistics import median_low
from typing import Any

import numpy as np

from leansieve.records import Json

Counts = tuple[int, int]
"""A problem's attempts, and how many of them are valid."""

_RESAMPLES = 1000
_FEWEST_FOR_INTERVAL = 5


def pass_at(k: int, attempts: int, valid: int) -> float:
    """The chance that k of the attempts, drawn without replacement, hold a valid one."""
    if attempts - valid < k:
        return 1.0
    return float(1 - np.prod(1 - k / np.arange(attempts - valid + 1, attempts + 1)))


def pass_table(problems: Sequence[Counts]) -> Json:
    """Every k is on the same problems, so k goes no further than the fewest attempts.

    `better_sampled` goes further, on the half of the problems that have the most attempts.
    """
    table = _on(problems)
    usual = median_low(attempts for attempts, _ in problems)
    if usual > min(attempts for attempts, _ in problems):
        table["better_sampled"] = _on([counts for counts in problems if counts[0] >= usual])
    return table


def paired_table(first: Sequence[Counts], second: Sequence[Counts]) -> Json:
    """Two runs on the same problems, in the same order. Both are resampled on the same draws."""
    ks = _ks(min(attempts for attempts, _ in (*first, *second)))
    kinds, sizes, draws = _resampled([(*a, *b) for a, b in zip(first, second, strict=True)])
    table: Json = {}
    for k in ks:
        ours, theirs = (
            np.array([pass_at(k, *kind) for kind in half]) for half in np.hsplit(kinds, 2)
        )
        interval = np.percentile(draws @ (ours - theirs), [2.5, 97.5]).tolist()
        table[str(k)] = {
            "first": float(sizes @ ours),
            "second": float(sizes @ theirs),
            "difference": float(sizes @ (ours - theirs)),
            "interval": interval if len(first) >= _FEWEST_FOR_INTERVAL else None,
        }
    return table


def _ks(most: int) -> list[int]:
    return sorted(k for k in {1, 5, 10, 100, most, *(2**n for n in range(20))} if k <= most)


def _resampled(problems: Sequence[tuple[int, ...]]) -> tuple[Any, Any, Any]:
    """The distinct counts, their shares of the problems, and those shares in each resample."""
    kinds, sizes = np.unique(np.array(problems), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(problems), sizes / len(problems), _RESAMPLES)
    return kinds, sizes / len(problems), draws / len(problems)


def _on(problems: Sequence[Counts]) -> Json:
    ks, (kinds, sizes, draws) = _ks(min(attempts for attempts, _ in problems)), _resampled(problems)
    chances = {str(k): np.array([pass_at(k, *kind) for kind in kinds]) for k in ks}
    intervals = {
        k: np.percentile(draws @ values, [2.5, 97.5]).tolist() for k, values in chances.items()
    }
    return {
        "problems": len(problems),
        "pass_at_k": {k: float(sizes @ values) for k, values in chances.items()},
        "intervals": intervals if len(problems) >= _FEWEST_FOR_INTERVAL else {},
    }
