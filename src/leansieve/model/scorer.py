"""What every scorer gives, and how its estimates become calibrated predictions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .config import InferenceConfig
from .encoding import Encoded, Encoder, Ints

Blame = tuple[Ints, NDArray[np.float64]]
"""Lines of the source, and the chance that each is the first to fail."""


@dataclass(frozen=True)
class Estimate:
    """A score before calibration."""

    log_odds: float
    member_log_odds: float
    p_partial: float | None
    blame: tuple[Blame, ...]


@dataclass(frozen=True)
class Prediction:
    """What the model expects Lean to say. It is never a proof."""

    valid: bool
    p_valid: float
    truncated: bool
    error_line: int | None
    """The likeliest first failing line, if the model scores lines and expects a failure."""
    p_partial: float | None
    """That no line fails, whether or not the proof is finished. Needs a line head."""
    log_odds: float
    """Before calibration."""
    weakest_line: int | None
    """As `error_line`, whatever the verdict."""
    member_log_odds: float
    """From the members' forward passes alone, before calibration."""


class Scorer(ABC):
    config: InferenceConfig
    encoder: Encoder
    precision: str
    batch_tokens: int

    @abstractmethod
    def estimates(self, inputs: Sequence[Encoded], owners: Sequence[int] | None) -> list[Estimate]:
        """Only inputs of one owner may share work."""

    def score(self, texts: Sequence[str]) -> list[Prediction]:
        """One prediction for each Lean file. Attempts on one theorem are faster together."""
        if isinstance(texts, str):
            raise TypeError("score takes a list of texts, not one text")
        return self.predict([self.encoder.encode(text) for text in texts])

    def predict(
        self, inputs: Sequence[Encoded], owners: Sequence[int] | None = None
    ) -> list[Prediction]:
        return list(map(self.calibrated, inputs, self.estimates(inputs, owners)))

    def calibrated(self, encoded: Encoded, estimate: Estimate) -> Prediction:
        calibration, line = self.config.calibration, None
        if estimate.blame:
            lines, chances = map(np.concatenate, zip(*estimate.blame, strict=True))
            line = max(1, int(np.bincount(lines, chances).argmax()))
        log_odds = calibration.slope * estimate.log_odds + calibration.intercept
        p_valid = float(np.exp(-np.logaddexp(0, -log_odds)))
        valid = p_valid >= calibration.threshold
        return Prediction(
            valid, p_valid, encoded.truncated, None if valid else line, estimate.p_partial,
            estimate.log_odds, line, estimate.member_log_odds,
        )  # fmt: skip


def first_failure(hazards: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """The chance that each place is the first to fail, and that the last is reached."""
    reached = np.concatenate([[1.0], np.cumprod(1 - hazards)[:-1]])
    return reached * hazards, float(reached[-1])
