"""Figures that compare scores with Lean's verdicts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


def auroc(labels: Flags, scores: Floats) -> float | None:
    """None unless both verdicts occur."""
    valid, invalid = int(labels.sum()), int((~labels).sum())
    if not valid or not invalid:
        return None
    return float((rankdata(scores)[labels].sum() - valid * (valid + 1) / 2) / (valid * invalid))


def rows_by_key(keys: Sequence[str]) -> list[NDArray[np.intp]]:
    places: dict[str, list[int]] = {}
    for index, key in enumerate(keys):
        places.setdefault(key, []).append(index)
    return [np.array(rows) for rows in places.values()]


def auroc_by_problem(labels: Flags, scores: Floats, problems: Sequence[str]) -> Floats:
    """In order of first appearance; NaN for a problem with one verdict only."""
    found = [auroc(labels[rows], scores[rows]) for rows in rows_by_key(problems)]
    return np.array([np.nan if value is None else value for value in found])


def auroc_within(labels: Flags, scores: Floats, problems: Sequence[str]) -> float | None:
    values = auroc_by_problem(labels, scores, problems)
    return None if np.isnan(values).all() else float(np.nanmean(values))


def half_valid_weights(labels: Flags, problems: Sequence[str]) -> Floats:
    """Each row's chance to stay if every problem is cut down, at random, to half valid attempts."""
    weights = np.zeros(len(labels))
    for rows in rows_by_key(problems):
        counts = np.bincount(labels[rows], minlength=2)
        weights[rows] = counts.min() / counts[labels[rows].astype(int)]
    return weights


def macro_f1(hits: Any, false_accepts: Any) -> Any:
    """From the shares of the valid and of the invalid rows that are accepted, given as many of each."""
    return hits / (1 + hits + false_accepts) + (1 - false_accepts) / (3 - hits - false_accepts)


def calibration_bins(labels: Flags, chances: Floats) -> list[tuple[float, float, int]]:
    """The mean prediction, the share valid and the size of ten equal-count bins."""
    bins = np.array_split(np.argsort(chances, kind="stable"), 10)
    return [(float(chances[b].mean()), float(labels[b].mean()), len(b)) for b in bins if len(b)]


def calibration_error(labels: Flags, chances: Floats) -> float:
    bins = calibration_bins(labels, chances)
    return sum(abs(predicted - observed) * size for predicted, observed, size in bins) / len(labels)
