"""Turns scores into probabilities, and picks the cut between valid and invalid."""

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from leansieve.evaluation.metrics import Flags, Floats
from leansieve.model.config import Calibration

_MIN_SLOPE = 1e-3


def fit_calibration(labels: Flags, scores: Floats, threshold: float | None = None) -> Calibration:
    """Platt scaling. The slope stays positive, so calibrating never changes an order."""
    centre, spread = float(scores.mean()), max(float(scores.std()), 1e-3)
    fitted = LogisticRegression().fit((scores[:, None] - centre) / spread, labels)
    slope, level = float(fitted.coef_[0, 0]) / spread, float(fitted.intercept_[0])
    if slope < _MIN_SLOPE:
        slope, level = _MIN_SLOPE, float(np.log(labels.sum() / (~labels).sum()))
    calibration = Calibration(slope=slope, intercept=level - slope * centre)
    if threshold is None:
        threshold = _best_threshold(labels, chances_of(scores, calibration))
    return calibration.model_copy(update={"threshold": threshold})


def chances_of(scores: Floats, calibration: Calibration) -> Floats:
    return np.asarray(expit(calibration.slope * scores + calibration.intercept))


def _best_threshold(labels: Flags, chances: Floats) -> float:
    """For balanced accuracy, halfway between two of the rows."""
    values, places = np.unique(chances, return_inverse=True)
    if len(values) == 1:
        return 0.5
    gain = np.where(labels, -1 / labels.sum(), 1 / (~labels).sum())
    best = int(np.cumsum(np.bincount(places, gain))[:-1].argmax())
    return float(values[best] + values[best + 1]) / 2
