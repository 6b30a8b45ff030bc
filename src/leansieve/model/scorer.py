"""The one scoring path, shared by training, evaluation, the sieve, search and the server."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import logsigmoid

from .config import InferenceConfig, ModelError, Precision, read_config, verify_files
from .encoding import Encoded, Encoder, Ints
from .evidence import Evidence
from .hardware import best_device, has_fast_bf16
from .lexicon import LEXICON_FILE, Lexicon
from .member import Member, load_member
from .packing import branches, pack

_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}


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


class Scorer:
    """A shipped model in memory. Use `Scorer.load`."""

    def __init__(
        self,
        config: InferenceConfig,
        encoder: Encoder,
        members: Sequence[Member],
        lexicon: Lexicon | None = None,
    ) -> None:
        self.config, self.encoder, self._members = config, encoder, members
        self.lexicon = lexicon
        self._device = members[0].head.weight.device
        self.batch_tokens = _BATCH_TOKENS.get(self._device.type, 4096)
        self.precision = "bf16" if members[0].in_bf16 else "fp32"

    @classmethod
    def load(cls, folder: str | PathLike[str], precision: Precision | None = None) -> Self:
        """Reads local files only. `precision` overrides the one that the folder names."""
        folder = Path(folder)
        config = read_config(folder)
        verify_files(folder, config)
        device = best_device()
        precision = precision or config.precision
        if precision not in ("auto", "fp32", "bf16"):
            raise ModelError(f"unknown precision {precision!r}; use auto, fp32 or bf16")
        in_bf16 = precision == "bf16" or (precision != "fp32" and has_fast_bf16(device))
        members = [
            load_member(folder / member.path, member, in_bf16, device) for member in config.members
        ]
        lexicon = Lexicon.load(folder / LEXICON_FILE) if config.lexicon_share else None
        tokenizer = folder / config.members[0].path / "tokenizer.json"
        return cls(config, Encoder(tokenizer, config.encoding), members, lexicon)

    def score(self, texts: Sequence[str]) -> list[Prediction]:
        """One prediction for each Lean file. Attempts on one theorem are faster together."""
        if isinstance(texts, str):
            raise TypeError("score takes a list of texts, not one text")
        return self.predict([self.encoder.encode(text) for text in texts])

    def predict(
        self,
        inputs: Sequence[Encoded],
        owners: Sequence[int] | None = None,
        evidence: Sequence[Evidence] = (),
    ) -> list[Prediction]:
        """`evidence` is the lexicon's on each input, if the caller has it already."""
        if self.lexicon and not evidence:
            evidence = [self.lexicon.examine(encoded.source) for encoded in inputs]
        found: dict[int, Prediction] = {}
        for batch in self._batches(inputs, owners):
            outputs = self._forward(
                [inputs[index] for index in batch], owners and [owners[index] for index in batch]
            )
            for index, (log_odds, failures) in zip(batch, outputs, strict=True):
                own = evidence[index] if evidence else None
                found[index] = self._prediction(inputs[index], log_odds, failures, own)
        return [found[index] for index in range(len(inputs))]

    def _batches(
        self, inputs: Sequence[Encoded], owners: Sequence[int] | None
    ) -> Iterator[list[int]]:
        batch: list[int] = []
        size = 0
        for index, shared in branches(inputs, owners):
            length = len(inputs[index].ids)
            # A branch that shares much is worth a larger batch, to compute its opening once.
            if batch and size + length - shared > self.batch_tokens * (4 if shared > 32 else 1):
                yield batch
                batch, size, shared = [], 0, 0
            batch.append(index)
            size += length - shared
        if batch:
            yield batch

    @torch.inference_mode()
    def _forward(
        self, inputs: Sequence[Encoded], owners: Sequence[int] | None
    ) -> list[tuple[float, list[torch.Tensor]]]:
        """For each input: its log-odds, and what each member with a line head says of its lines."""
        packed = pack(inputs, self._device, owners)
        outputs = [member(packed) for member in self._members]
        weights = torch.tensor([member.spec.weight for member in self._members]).log()[:, None]
        odds = torch.stack([
            member.log_odds(logits).cpu()
            for member, logits in zip(self._members, outputs, strict=True)
        ])  # fmt: skip
        # The log-odds of the weighted mean probability, without rounding that to 0 or 1.
        log_odds = (weights + logsigmoid(odds)).logsumexp(0)
        log_odds -= (weights + logsigmoid(-odds)).logsumexp(0)
        if not log_odds.isfinite().all():
            raise ModelError("the model gave a score that is not a number")
        by_line = [logits.failures for logits in outputs if logits.failures is not None]
        return [
            (own, [rows[index] for rows in by_line]) for index, own in enumerate(log_odds.tolist())
        ]

    def _prediction(
        self,
        encoded: Encoded,
        log_odds: float,
        failures: Sequence[torch.Tensor],
        evidence: Evidence | None,
    ) -> Prediction:
        calibration, share = self.config.calibration, self.config.lexicon_share
        blame: list[tuple[Ints, NDArray[np.float64]]] = []
        line = p_partial = None
        if failures:
            hazard = torch.stack(list(failures)).sigmoid().mean(0)
            first, p_partial = _first_failure(hazard)
            blame.append((encoded.lines, first))
        if self.lexicon and evidence and len(evidence.lines):
            judged = self.lexicon(evidence)
            log_odds += share * (judged.log_odds - log_odds)
            if self.config.length_weight:
                log_odds -= self.config.length_weight * math.log1p(evidence.length)
            blame.append((evidence.lines, _first_failure(judged.failures.sigmoid())[0]))
        if self.config.adaptation:
            log_odds = self.config.adaptation.applied(log_odds, encoded.source)
        if blame:
            lines, chances = map(np.concatenate, zip(*blame, strict=True))
            line = max(1, int(np.bincount(lines, chances).argmax()))
        p_valid = float(
            np.exp(-np.logaddexp(0, -(calibration.slope * log_odds + calibration.intercept)))
        )
        valid = p_valid >= calibration.threshold
        return Prediction(
            valid, p_valid, encoded.truncated, None if valid else line, p_partial, log_odds, line
        )


def _first_failure(hazard: torch.Tensor) -> tuple[NDArray[np.float64], float]:
    """The chance that each place is the first to fail, and that the last is reached."""
    chances = hazard.double().cpu().numpy()
    reached = np.concatenate([[1.0], np.cumprod(1 - chances)[:-1]])
    return reached * chances, float(reached[-1])
