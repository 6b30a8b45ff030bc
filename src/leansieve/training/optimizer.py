"""Adam for the heads, with orthogonalised updates (Muon) for the adapters' matrices."""

from collections import defaultdict
from typing import Any

import torch

from leansieve.model.member import Member
from leansieve.recipes.schema import Training

_HEAD_RATE = 2e-4
"""The heads read states of large norm, and swing about at a LoRA's learning rate."""
_MOMENTUM = 0.9


class Orthogonalised(torch.optim.AdamW):
    """A group with `orthogonal` moves equally along every direction of its gradient.

    torch's own Muon takes one matrix at a time and no other parameters; here each shape is one
    batch, which matters when an adapter is hundreds of small matrices.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            if group.get("orthogonal"):
                self._step_matrices(group)
        super().step()

    def _step_matrices(self, group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)
        for weight in group["params"]:
            by_shape[weight.shape].append(weight)
        for shape, weights in by_shape.items():
            directions = torch.stack([self._with_momentum(weight) for weight in weights])
            # Scaled to the size of an Adam update, so that learning rates carry over.
            rate = group["lr"] * 0.2 * max(shape) ** 0.5
            for weight, update in zip(weights, _orthogonal(directions), strict=True):
                weight.sub_(update, alpha=rate)
                weight.grad = None  # So that Adam leaves it alone.

    def _with_momentum(self, weight: Any) -> torch.Tensor:
        state = self.state[weight]
        if not state:
            state.update(step=torch.tensor(0.0), momentum=torch.zeros_like(weight))
        momentum: torch.Tensor = state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        return momentum.lerp(weight.grad, 1 - _MOMENTUM)


def _orthogonal(matrices: torch.Tensor) -> torch.Tensor:
    """Each matrix with its singular values set to 1, or left near 0 if they are negligible."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    values, vectors = torch.linalg.eigh(matrices @ matrices.mT)
    scales = (values.clamp(min=0) + 1e-4 * values[:, -1:] + 1e-30).rsqrt()
    return torch.as_tensor((vectors * scales[:, None]) @ vectors.mT @ matrices)


def new_optimizer(member: Member, training: Training) -> Orthogonalised:
    trained = [pair for pair in member.named_parameters() if pair[1].requires_grad]
    adapters = [weight for name, weight in trained if name.startswith("backbone.")]
    heads = [weight for name, weight in trained if not name.startswith("backbone.")]
    groups = [
        {"params": adapters, "orthogonal": training.optimizer == "muon"},
        {"params": heads, "lr": min(training.learning_rate, _HEAD_RATE)},
    ]
    return Orthogonalised(
        groups, training.learning_rate, (0.9, 0.98), weight_decay=0.01, fused=True
    )
