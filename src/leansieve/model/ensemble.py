"""The fine-tuned members' forward passes, and nothing else."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import torch
from torch.nn.functional import logsigmoid

from .config import InferenceConfig, ModelError, Precision
from .encoding import Encoded, Encoder
from .hardware import best_device, has_fast_bf16
from .member import Member, load_member
from .packing import branches, pack
from .scorer import Estimate, Scorer, first_failure


class Ensemble(Scorer):
    def __init__(
        self, config: InferenceConfig, encoder: Encoder, members: Sequence[Member]
    ) -> None:
        self.config, self.encoder, self._members = config, encoder, members
        self._device = members[0].head.weight.device
        self.batch_tokens = 1024 if self._device.type == "cpu" else 16_384
        self.precision = "bf16" if members[0].in_bf16 else "fp32"

    @classmethod
    def load(cls, folder: Path, config: InferenceConfig, precision: Precision | None) -> Self:
        """Reads local files only. `precision` overrides the one that the folder names."""
        device, precision = best_device(), precision or config.precision
        if precision not in ("auto", "fp32", "bf16"):
            raise ModelError(f"unknown precision {precision!r}; use auto, fp32 or bf16")
        in_bf16 = precision == "bf16" or (precision != "fp32" and has_fast_bf16(device))
        members = [
            load_member(folder / member.path, member, in_bf16, device) for member in config.members
        ]
        tokenizer = folder / config.members[0].path / "tokenizer.json"
        return cls(config, Encoder(tokenizer, config.encoding), members)

    def estimates(self, inputs: Sequence[Encoded], owners: Sequence[int] | None) -> list[Estimate]:
        found: dict[int, Estimate] = {}
        for batch in self._batches(inputs, owners):
            estimates = self._forward(
                [inputs[index] for index in batch], owners and [owners[index] for index in batch]
            )
            found.update(zip(batch, estimates, strict=True))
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
    def _forward(self, inputs: Sequence[Encoded], owners: Sequence[int] | None) -> list[Estimate]:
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
            _estimate(inputs[index], score, [rows[index] for rows in by_line])
            for index, score in enumerate(log_odds.tolist())
        ]


def _estimate(encoded: Encoded, log_odds: float, failures: list[torch.Tensor]) -> Estimate:
    """`failures` holds what each member with a line head says of the input's lines."""
    if not failures:
        return Estimate(log_odds, log_odds, None, ())
    chances, p_partial = first_failure(
        torch.stack(failures).sigmoid().mean(0).cpu().double().numpy()
    )
    return Estimate(log_odds, log_odds, p_partial, ((encoded.lines, chances),))
