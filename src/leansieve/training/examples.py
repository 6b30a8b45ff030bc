"""Weighs training examples, and plans the packs that the trainer steps through."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from leansieve.dataset.tokens import Example
from leansieve.model.encoding import Encoded
from leansieve.model.packing import packed_size
from leansieve.recipes import Recipe

_MAX_BALANCE = 5.0
_MIN_KEPT = 100
_ONE_VERDICT_WEIGHT = 0.5
"""A problem with one verdict teaches its difficulty, but nothing about its attempts."""


def weigh(examples: Sequence[Example], recipe: Recipe) -> None:
    """Source weights and class balance, scaled to a mean of 1."""
    balance = recipe.training.balance
    totals: dict[tuple[str, bool], float] = defaultdict(float)
    pools = [
        {"per_source": example.source, "per_problem": example.problem}.get(balance, "")
        for example in examples
    ]
    for example, pool in zip(examples, pools, strict=True):
        example.weight = recipe.source_of(example.id).weight
        totals[pool, example.valid] += example.weight
    if balance != "none":
        for example, pool in zip(examples, pools, strict=True):
            half = (totals[pool, True] + totals[pool, False]) / 2
            example.weight *= min(half / totals[pool, example.valid], _MAX_BALANCE)
            if balance == "per_problem" and not totals[pool, not example.valid]:
                example.weight *= _ONE_VERDICT_WEIGHT
    mean = sum(example.weight for example in examples) / len(examples)
    for example in examples:
        example.weight /= mean


def plan_packs(examples: Sequence[Example], recipe: Recipe) -> list[list[Example]]:
    """Every pack of every epoch, in order: a whole number of steps, the same on every process."""
    training = recipe.training
    rng = random.Random(recipe.seed)
    packs: list[list[Example]] = []

    def epoch() -> list[list[Example]]:
        return list(_epoch(_thinned(examples, training.thin_majority, rng), recipe, rng))

    if training.steps:
        while len(packs) < training.steps * training.packs_per_step:
            packs += epoch()
        return packs[: training.steps * training.packs_per_step]
    for done in range(math.ceil(training.epochs)):
        whole = epoch()
        packs += whole[: math.ceil(len(whole) * min(1, training.epochs - done))]
    return packs + [packs[i % len(packs)] for i in range(-len(packs) % training.packs_per_step)]


def _thinned(
    examples: Sequence[Example], ratio: float | None, rng: random.Random
) -> Sequence[Example]:
    """Samples each source's commoner verdict down to `ratio` times the rarer, and weighs the
    sample up to match. Problems with both verdicts teach the most, and stay whole."""
    if ratio is None:
        return examples
    counts = Counter((example.source, example.valid) for example in examples)
    verdicts = {(example.problem, example.valid) for example in examples}
    kept = []
    for example in examples:
        rarer = max(counts[example.source, not example.valid], _MIN_KEPT)
        share = min(1.0, ratio * rarer / counts[example.source, example.valid])
        if (example.problem, not example.valid) in verdicts:
            kept.append(example)
        elif rng.random() < share:
            kept.append(replace(example, weight=example.weight / share))
    return kept


def _epoch(
    examples: Sequence[Example], recipe: Recipe, rng: random.Random
) -> Iterator[list[Example]]:
    by_problem: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_problem[example.problem].append(example)
    bundles: list[tuple[list[Example], int]] = []
    for attempts in by_problem.values():
        rng.shuffle(attempts)
        bundles += _bundles(attempts, recipe)
    rng.shuffle(bundles)
    pack: list[Example] = []
    used = 0
    for bundle, size in bundles:
        if pack and used + size > recipe.training.pack_tokens:
            yield pack
            pack, used = [], 0
        pack += bundle
        used += size
    yield pack


def _bundles(attempts: list[Example], recipe: Recipe) -> Iterator[tuple[list[Example], int]]:
    """Attempts on one problem go together: they share tokens, and are learned by contrast."""
    parts = math.ceil(len(attempts) / recipe.training.attempts_together)
    for part in range(parts):
        bundle: list[Example] = []
        inputs: list[Encoded] = []
        size = 0
        for attempt in attempts[part::parts]:
            inputs.append(attempt.encoded)
            grown = packed_size(inputs)
            if bundle and grown > recipe.training.pack_tokens:
                yield bundle, size
                bundle, inputs, grown = [], inputs[-1:], len(inputs[-1].ids)
            bundle.append(attempt)
            size = grown
        yield bundle, size
