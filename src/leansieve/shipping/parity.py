"""Checks that merged weights score as the checkpoint did."""

from dataclasses import dataclass

import numpy as np

from leansieve.evaluation.calibration import chances_of, fit_calibration
from leansieve.evaluation.metrics import auroc
from leansieve.evaluation.scored import Scored
from leansieve.model.config import Calibration

FP32_TOLERANCE = 0.001
MEAN_TOLERANCE = 0.01
AUROC_TOLERANCE = 0.005


@dataclass(frozen=True)
class Parity:
    rows: int
    largest_gap: float
    mean_gap: float
    auroc_gap: float

    def holds(self, exact: bool) -> bool:
        """`exact` is for fp32 against fp32."""
        if exact:
            return self.largest_gap <= FP32_TOLERANCE
        return self.mean_gap <= MEAN_TOLERANCE and self.auroc_gap <= AUROC_TOLERANCE

    def __str__(self) -> str:
        return (
            f"p_valid differs by {self.mean_gap:.5f} on average and {self.largest_gap:.5f} at "
            f"most, AUROC by {self.auroc_gap:.5f}, on {self.rows} rows"
        )


def parity(checkpoint: Scored, merged: Scored) -> Parity:
    labels, ours, theirs = checkpoint.labels, checkpoint.log_odds, merged.log_odds
    scales = [Calibration()]  # A flat calibration could hide a broken merge.
    if 0 < labels.sum() < len(labels):
        scales.append(fit_calibration(labels, ours))
    gaps = [np.abs(chances_of(ours, scale) - chances_of(theirs, scale)) for scale in scales]
    return Parity(
        len(labels),
        max(float(gap.max()) for gap in gaps),
        max(float(gap.mean()) for gap in gaps),
        abs((auroc(labels, ours) or 0) - (auroc(labels, theirs) or 0)),
    )
