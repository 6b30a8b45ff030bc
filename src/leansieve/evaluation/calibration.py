"""Turns scores into probabilities, and picks the cut between valid and invalid."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from leansieve.evaluation.metrics import Flags, Floats, macro_f1
from leansieve.model.config import Calibration

_MIN_SLOPE = 1e-3


def fit_calibration(
    labels: Flags, scores: Floats, threshold: float | None = None, half_valid: Floats | None = None
) -> Calibration:
    """Platt scaling. The slope stays positive, so calibrating never changes an order.

    The threshold is the best for balanced accuracy, or given `half_valid_weights`, for macro F1.
    """
    centre, spread = float(scores.mean()), max(float(scores.std()), 1e-3)
    fitted = LogisticRegression().fit((scores[:, None] - centre) / spread, labels)
    slope, level = float(fitted.coef_[0, 0]) / spread, float(fitted.intercept_[0])
    if slope < _MIN_SLOPE:
        slope, level = _MIN_SLOPE, float(np.log(labels.sum() / (~labels).sum()))
    calibration = Calibration(slope=slope, intercept=level - slope * centre)
    if threshold is None:
        threshold = _best_threshold(labels, chances_of(scores, calibration), half_valid)
    return calibration.model_copy(update={"threshold": threshold})


def chances_of(scores: Floats, calibration: Calibration) -> Floats:
    return np.asarray(expit(calibration.slope * scores + calibration.intercept))


def _best_threshold(labels: Flags, chances: Floats, half_valid: Floats | None) -> float:
    """It lies halfway between two of the rows."""
    values, places = np.unique(chances, return_inverse=True)
    if len(values) == 1:
        return 0.5
    weights = half_valid if half_valid is not None and half_valid.any() else np.ones(len(labels))
    hits, false_accepts = (
        1 - np.bincount(places, weights * kind).cumsum()[:-1] / weights[kind].sum()
        for kind in (labels, ~labels)
    )
    merit = macro_f1(hits, false_accepts) if weights is half_valid else hits - false_accepts
    best = int(merit.argmax())
    return float(values[best] + values[best + 1]) / 2
