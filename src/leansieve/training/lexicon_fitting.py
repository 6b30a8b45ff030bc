"""Fits a lexicon: its tally, and the networks that read it."""

import heapq
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from leansieve.model.lexicon import Floats, Judge, Lexicon
from leansieve.recipes import Recipe
from leansieve.records import Row, group_of
from leansieve.system.errors import LeansieveError
from leansieve.system.progress import bar, note, tracked
from leansieve.system.storage import digest
from leansieve.training.loss import pair_loss
from leansieve.training.phrase_counts import Lesson, lessons_of, tallied

_MAX_ROWS = 100_000
_JUDGES = 4
_EPOCHS = 6
_MIN_STEPS = 200
_WARMUP_STEPS = 20
_BATCH_ROWS = 64
_RATE = 3e-3
_FILE_LOSS = 0.3
"""Beside the lines' loss. More teaches a source's style, and worsens the order within a problem."""
_PAIR_LOSS = 2.0
_VALID_PER_FAILURE = 3
_MIN_FAILURES = 100


@dataclass(frozen=True)
class _Case:
    lesson: Lesson
    features: Floats
    weight: float


def fit_lexicon(rows: Iterable[Row], recipe: Recipe) -> Lexicon:
    kept = heapq.nsmallest(_MAX_ROWS, rows, key=lambda row: digest(recipe.seed, group_of(row)))
    if len(kept) == _MAX_ROWS:
        note(f"The lexicon learns from a sample of the groups: {_MAX_ROWS} rows")
    if not (lessons := lessons_of(tracked(kept, "read lines"))):
        raise LeansieveError("lexicon: no training row has a line of code")
    tally, features = tallied(lessons)
    cases = [
        _Case(lesson, own, recipe.source_of(lesson.id).weight)
        for lesson, own in zip(lessons, features, strict=True)
    ]
    torch.manual_seed(recipe.seed)
    rng = random.Random(recipe.seed)
    rounds = bar("train lexicon", unit="network", iterable=range(_JUDGES))
    return Lexicon(tally, nn.ModuleList(_fit_judge(cases, rng) for _ in rounds))


def _fit_judge(cases: Sequence[_Case], rng: random.Random) -> Judge:
    judge = Judge()
    sample = np.concatenate([case.features for case in rng.sample(cases, min(len(cases), 2000))])
    judge.centre.copy_(torch.from_numpy(sample.mean(0)))
    judge.spread.copy_(torch.from_numpy(sample.std(0) + 0.1))
    batches = list(_epoch(cases, rng))
    for _ in range(max(_EPOCHS, _MIN_STEPS // len(batches)) - 1):
        batches += _epoch(cases, rng)
    optimizer = torch.optim.AdamW(judge.parameters(), _RATE, weight_decay=0.1)
    for step, batch in enumerate(batches):
        factor = min((step + 1) / _WARMUP_STEPS, 1 - step / len(batches))
        optimizer.param_groups[0]["lr"] = _RATE * factor
        optimizer.zero_grad()
        torch.autograd.backward(_loss(judge, batch))
        optimizer.step()
    return judge


def _epoch(cases: Sequence[_Case], rng: random.Random) -> Iterator[list[_Case]]:
    """Every failure, and a sample of a source that is nearly all valid. Rivals stay together."""
    counts = Counter((case.lesson.source, case.lesson.valid) for case in cases)
    contested = {case.lesson.problem for case in cases if not case.lesson.valid}
    by_problem: dict[str, list[_Case]] = defaultdict(list)
    for case in cases:
        lesson, share = case.lesson, 1.0
        if lesson.problem not in contested:
            wanted = _VALID_PER_FAILURE * max(counts[lesson.source, False], _MIN_FAILURES)
            share = min(1.0, wanted / counts[lesson.source, True])
        if rng.random() < share:
            by_problem[lesson.problem].append(replace(case, weight=case.weight / math.sqrt(share)))
    problems = rng.sample(list(by_problem.values()), len(by_problem))
    ordered = [case for own in problems for case in rng.sample(own, len(own))]
    for start in range(0, len(ordered), _BATCH_ROWS):
        yield ordered[start : start + _BATCH_ROWS]


def _loss(judge: Judge, batch: Sequence[_Case]) -> torch.Tensor:
    lessons = [case.lesson for case in batch]
    sizes = torch.tensor([len(case.features) for case in batch])
    weights = torch.tensor([case.weight for case in batch])
    features = torch.from_numpy(np.concatenate([case.features for case in batch]))
    reached = torch.from_numpy(np.concatenate([own.reached for own in lessons]))
    failed = torch.from_numpy(np.concatenate([own.failed for own in lessons])).float()
    valid = torch.tensor([float(own.valid) for own in lessons])
    log_odds, failures = judge(features, sizes)
    line_weights = reached * weights.repeat_interleave(sizes)
    by_line = binary_cross_entropy_with_logits(failures, failed, line_weights, reduction="sum")
    by_file = binary_cross_entropy_with_logits(log_odds, valid, weights, reduction="sum")
    by_pair = (weights * pair_loss(log_odds, lessons)).sum()
    return (by_line + _FILE_LOSS * by_file + _PAIR_LOSS * by_pair) / _BATCH_ROWS
