"""The training objective on one pack."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy, softplus

from leansieve.dataset.tokens import Example
from leansieve.model.member import Logits, Member
from leansieve.recipes.schema import Training
from leansieve.training.phrase_counts import Lesson


def summed_loss(
    member: Member, logits: Logits, examples: Sequence[Example], training: Training
) -> torch.Tensor:
    """A sum over examples, so that how they fall into packs and processes changes nothing."""
    device = logits.classes.device
    weights = torch.tensor([example.weight for example in examples], device=device)
    targets = torch.tensor([example.target for example in examples], device=device)
    losses = cross_entropy(logits.classes, targets, reduction="none")
    if logits.failures is not None:
        by_line = [_line_loss(*pair) for pair in zip(logits.failures, examples, strict=True)]
        losses = losses + training.line_loss * torch.stack(by_line)
    if training.pair_loss:
        losses = losses + training.pair_loss * pair_loss(member.log_odds(logits), examples)
    return (weights * losses).sum()


def _line_loss(failures: torch.Tensor, example: Example) -> torch.Tensor:
    """The likelihood of passing each good line and failing at the next; later ones are unknown."""
    good = example.good_marks
    return (
        softplus(failures[:good]).sum()
        + softplus(-failures[good : good + example.fails_next]).sum()
    )


def pair_loss(log_odds: torch.Tensor, examples: Sequence[Example | Lesson]) -> torch.Tensor:
    """For each example, its mean loss in being ranked against rivals on the same problem."""
    rivals = torch.tensor(
        [[a.problem == b.problem and a.valid != b.valid for b in examples] for a in examples],
        device=log_odds.device,
    )
    signs = torch.tensor([1.0 if example.valid else -1.0 for example in examples]).to(log_odds)
    margins = signs[:, None] * (log_odds[:, None] - log_odds)
    return (softplus(-margins) * rivals).sum(1) / rivals.sum(1).clamp(min=1)
