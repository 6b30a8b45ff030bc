"""Each scorer's figures, with bootstrap intervals over problems."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leansieve.evaluation.metrics import (
    Flags,
    Floats,
    auroc_by_problem,
    calibration_error,
    half_valid_weights,
    macro_f1,
    rows_by_key,
)

RESAMPLES = 500
FEWEST_PROBLEMS = 10
"""With fewer, resampling repeats the same few, and gives an interval that is far too narrow."""
FIGURES = (
    *("macro_f1", "auroc", "auroc_within", "average_precision", "balanced_accuracy"),
    *("false_accept_rate", "brier"),
)


@dataclass(frozen=True)
class Scores:
    ranking: Floats
    chances: Floats
    threshold: float

    def only(self, kept: Flags) -> "Scores":
        return Scores(self.ranking[kept], self.chances[kept], self.threshold)


def compare(
    labels: Flags,
    problems: Sequence[str],
    scorers: Mapping[str, Scores],
    resamples: int = RESAMPLES,
) -> dict[str, Any]:
    """All scorers see the same resamples, so the model's lead over each has a paired interval."""
    members = rows_by_key(problems)
    owner = np.zeros(len(labels), dtype=np.intp)
    for number, rows in enumerate(members):
        owner[rows] = number
    mixed = sum(0 < int(labels[rows].sum()) < len(rows) for rows in members)
    each_verdict = min(len(np.unique(owner[labels])), len(np.unique(owner[~labels])))
    bases = dict.fromkeys(FIGURES, each_verdict) | {"auroc_within": mixed, "macro_f1": mixed}
    sound = {name for name, count in bases.items() if count >= FEWEST_PROBLEMS}
    draws = {
        name: np.array(list(_draws(labels, problems, owner, scores, resamples)))
        for name, scores in scorers.items()
    }
    return {
        "rows": len(labels),
        "valid": int(labels.sum()),
        "problems": len(members),
        "problems_with_both_verdicts": mixed,
        "scorers": {
            name: _intervals(drawn, sound)
            | {"calibration_error": {"value": calibration_error(labels, scorers[name].chances)}}
            for name, drawn in draws.items()
        },
        "model_minus": {
            name: _intervals(draws["model"] - draws[name], sound)
            for name in draws
            if name != "model"
        },
    }


def _draws(
    labels: Flags, problems: Sequence[str], owner: Any, scores: Scores, resamples: int
) -> Iterator[list[float]]:
    """`FIGURES` on the rows as they are, and then on each resample. NaN where undefined."""
    within = auroc_by_problem(labels, scores.ranking, problems)
    mixed = ~np.isnan(within)
    _, ranks = np.unique(scores.ranking, return_inverse=True)
    accepted = scores.chances >= scores.threshold
    squared_errors = (scores.chances - labels) ** 2
    half_valid = half_valid_weights(labels, problems)
    rng = np.random.default_rng(0)
    for draw in range(resamples + 1):
        chosen = rng.integers(len(within), size=len(within)) if draw else np.arange(len(within))
        counts = np.bincount(chosen, minlength=len(within))
        weights = counts[owner]
        valid, invalid = np.bincount(ranks, weights * labels), np.bincount(ranks, weights * ~labels)
        with np.errstate(invalid="ignore", divide="ignore"):
            precision = valid[::-1].cumsum() / np.maximum((valid + invalid)[::-1].cumsum(), 1)
            false_accepts = weights[accepted & ~labels].sum() / invalid.sum()
            halves = weights * half_valid
            shares = (
                halves[accepted & kind].sum() / halves[kind].sum() for kind in (labels, ~labels)
            )
            figures = [
                macro_f1(*shares),
                valid @ (invalid.cumsum() - invalid / 2) / (valid.sum() * invalid.sum()),
                counts[mixed] @ within[mixed] / counts[mixed].sum(),
                valid[::-1] @ precision / valid.sum(),
                (weights[accepted & labels].sum() / valid.sum() + 1 - false_accepts) / 2,
                false_accepts,
                weights @ squared_errors / weights.sum(),
            ]
        yield figures


def _intervals(draws: Floats, sound: set[str]) -> dict[str, dict[str, float | None]]:
    found: dict[str, dict[str, float | None]] = {}
    for name, (value, *resampled) in zip(FIGURES, draws.T.tolist(), strict=True):
        found[name] = {"value": None if np.isnan(value) else value}
        if known := [
            estimate for estimate in resampled if name in sound and not np.isnan(estimate)
        ]:
            found[name]["low"], found[name]["high"] = np.percentile(known, [2.5, 97.5]).tolist()
    return found
