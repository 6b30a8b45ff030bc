"""The settings that a folder adds to `inference_config.json` when it blends in the heuristic."""

import math

from pydantic import Field

from ..model.config import InferenceConfig, Settings
from .wording import wording_of

ADAPTED_FORMAT = 2
"""The format of a folder that has an `adaptation`."""


class Adaptation(Settings):
    """A logistic model of one prover's verdicts, over the model's own log-odds and the wording."""

    bias: float
    score: float
    size: float
    words: dict[str, float]

    def applied(self, log_odds: float, source: str) -> float:
        _, size, words = wording_of(source)
        by_words = sum(self.words.get(word, 0) * value for word, value in words.items())
        return self.bias + self.score * log_odds + self.size * math.log1p(size) + by_words


class BlendConfig(InferenceConfig):
    lexicon_share: float = Field(0.0, ge=0, le=1)
    """How much of the log-odds comes from the lexicon, and not from the members."""
    length_weight: float = Field(0.0, ge=0)
    """With a lexicon, the log-odds fall by this times the logarithm of the code's length."""
    adaptation: Adaptation | None = None

    def described(self) -> str:
        lexicon = (
            f"a lexicon of hand-made features, which may imitate Lean's tactics, gives "
            f"{self.lexicon_share:.0%} of the log-odds"
        )
        adaptation = (
            "a rule about the text's size and words, fitted to one prover, adjusts the score"
        )
        parts = [lexicon] * bool(self.lexicon_share) + [adaptation] * bool(self.adaptation)
        return f"This is not the fine-tuned model alone: {', and '.join(parts)}."
