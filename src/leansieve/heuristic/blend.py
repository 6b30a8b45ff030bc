"""A scorer whose log-odds are blended with a lexicon's, or adapted to one prover."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

from ..model.config import parsed_config
from ..model.encoding import Encoded
from ..model.scorer import Estimate, Scorer, first_failure
from .config import BlendConfig
from .evidence import Evidence
from .lexicon import LEXICON_FILE, Lexicon


class Blend(Scorer):
    config: BlendConfig

    def __init__(self, model: Scorer, config: BlendConfig, lexicon: Lexicon | None) -> None:
        self.config, self.lexicon, self._model = config, lexicon, model
        self.encoder, self.precision = model.encoder, model.precision
        self.batch_tokens = model.batch_tokens

    @classmethod
    def load(cls, folder: Path, model: Scorer) -> Self:
        config = parsed_config(folder, BlendConfig)
        lexicon = Lexicon.load(folder / LEXICON_FILE) if config.lexicon_share else None
        return cls(model, config, lexicon)

    def estimates(
        self,
        inputs: Sequence[Encoded],
        owners: Sequence[int] | None,
        evidence: Sequence[Evidence | None] = (),
    ) -> list[Estimate]:
        """`evidence` is the lexicon's on each input, if the caller has gathered it already."""
        if not evidence:
            evidence = [self.lexicon.examine(e.source) if self.lexicon else None for e in inputs]
        return list(map(self._blended, inputs, self._model.estimates(inputs, owners), evidence))

    def _blended(self, encoded: Encoded, estimate: Estimate, evidence: Evidence | None) -> Estimate:
        log_odds, blame = estimate.log_odds, estimate.blame
        if self.lexicon and evidence and len(evidence.lines):
            judged = self.lexicon(evidence)
            log_odds += self.config.lexicon_share * (judged.log_odds - log_odds)
            log_odds -= self.config.length_weight * math.log1p(evidence.length)
            chances, _ = first_failure(judged.failures.sigmoid().double().numpy())
            blame = *blame, (evidence.lines, chances)
        if self.config.adaptation:
            log_odds = self.config.adaptation.applied(log_odds, encoded.source)
        return replace(estimate, log_odds=log_odds, blame=blame)
