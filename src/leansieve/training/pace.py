"""Times a few training steps and predictions, so that a long run can be estimated."""

import time
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from leansieve.dataset.tokens import Example, examples_of
from leansieve.model.config import InferenceConfig
from leansieve.model.ensemble import Ensemble
from leansieve.model.hardware import best_device
from leansieve.model.packing import pack, packed_size
from leansieve.recipes import Recipe
from leansieve.records import Row
from leansieve.training.bases import BaseModel
from leansieve.training.examples import plan_packs
from leansieve.training.finetune import trains_in_bf16
from leansieve.training.loss import summed_loss
from leansieve.training.optimizer import new_optimizer

_SCORED = 32


class Pace(NamedTuple):
    """Seconds for one member, on one device."""

    per_step: float
    per_row_trained: float
    per_row_scored: float


def measure_pace(recipe: Recipe, rows: Sequence[Row], seconds: float) -> Pace:
    """The rows need no labels, since the weights are thrown away."""
    base, name, device = BaseModel(recipe), next(iter(recipe.members)), best_device()
    training = recipe.training.model_copy(
        update={"steps": None, "epochs": 1, "thin_majority": None}
    )
    examples = examples_of(rows, base.encoder, base.member_config(name).classes)
    packs = plan_packs(examples, recipe.model_copy(update={"training": training}))
    member = base.new_member(name, trains_in_bf16(recipe)).to(device).train()
    optimizer = new_optimizer(member, training)

    def train_on(batch: list[Example]) -> None:
        logits = member(pack([example.encoded for example in batch], device))
        loss = summed_loss(member, logits, batch, training)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()  # Waits for the GPU.

    train_on(packs[0])  # The first step is slow.
    started, tokens, trained = time.perf_counter(), 0, 0
    for batch in cycle(packs):
        train_on(batch)
        tokens += packed_size([example.encoded for example in batch])
        trained += len(batch)
        if (spent := time.perf_counter() - started) >= seconds:
            break
    config = InferenceConfig(name=name, encoding=recipe.encoding, members=(member.spec,))
    scored = [example.encoded for example in examples[:_SCORED]]
    started = time.perf_counter()
    Ensemble(config, base.encoder, [member.eval()]).predict(scored)
    return Pace(
        spent / tokens * training.pack_tokens * training.packs_per_step,
        spent / trained,
        (time.perf_counter() - started) / len(scored),
    )
