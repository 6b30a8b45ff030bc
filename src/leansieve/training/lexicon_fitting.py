"""Fits a lexicon: its phrase counts, and the networks that read it."""

import heapq
import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from leansieve.heuristic.clues import Library, cited
from leansieve.heuristic.evidence import Floats, beyond_counts
from leansieve.heuristic.lexicon import Lexicon, LineNetwork
from leansieve.heuristic.line_roles import line_roles
from leansieve.heuristic.simulation.lemmas import Lemmas
from leansieve.recipes import Recipe
from leansieve.records import Row, group_of
from leansieve.system import LeansieveError, bar, digest, note, tracked
from leansieve.system.parallel import mapped
from leansieve.training.loss import pair_loss
from leansieve.training.phrase_counts import Lesson, accepted_phrases, counted_phrases, lessons_of

_MAX_ROWS = 100_000
_NETWORKS = 4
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


def fit_lexicon(
    rows: Iterable[Row],
    recipe: Recipe,
    accepted: Iterable[Row] = (),
    names: Collection[str] = (),
    lemmas: Lemmas | None = None,
) -> Lexicon:
    """`accepted` must share no group with `rows`. `names` are the library's."""
    kept = heapq.nsmallest(_MAX_ROWS, rows, key=lambda row: digest(recipe.seed, group_of(row)))
    if len(kept) == _MAX_ROWS:
        note(f"The lexicon learns from a sample of the groups: {_MAX_ROWS} rows")
    if not (lessons := lessons_of(tracked(kept, "read lines"))):
        raise LeansieveError("lexicon: no training row has a line of code")
    phrase_counts, features = counted_phrases(lessons, accepted_phrases(accepted))
    library = Library.of([*names, *_keywords(lessons)] if names else [])
    sources = ((lesson.described.source, lesson.described.lines) for lesson in lessons)
    found = mapped(lambda pair: beyond_counts(*pair, library, lemmas)[0], sources)
    clues = tracked(found, "clues", len(lessons))
    cases = [
        _Case(lesson, np.hstack([by_line, *more]), recipe.source_of(lesson.id).weight)
        for lesson, by_line, (_, more) in zip(lessons, features, clues, strict=True)
    ]
    torch.manual_seed(recipe.seed)
    rng = random.Random(recipe.seed)
    rounds = bar("train lexicon", unit="network", iterable=range(_NETWORKS))
    networks = nn.ModuleList(_fit_network(cases, rng) for _ in rounds)
    return Lexicon(phrase_counts, networks, library, lemmas)


def _keywords(lessons: Sequence[Lesson]) -> Iterator[str]:
    """Words such as `only`, which no library declares, from the lines that Lean surely ran."""
    groups: dict[str, set[str]] = defaultdict(set)
    for lesson in (lesson for lesson in lessons if lesson.valid):
        for role in line_roles(lesson.described.source):
            for word in cited(role) if role.zone in ("plain", "statement") else ():
                groups[word].add(lesson.group)
    return (word for word in groups if len(groups[word]) > 1 and "_" not in word)


def _fit_network(cases: Sequence[_Case], rng: random.Random) -> LineNetwork:
    network = LineNetwork(cases[0].features.shape[1])
    sample = np.concatenate([case.features for case in rng.sample(cases, min(len(cases), 2000))])
    network.centre.copy_(torch.from_numpy(sample.mean(0)))
    network.spread.copy_(torch.from_numpy(sample.std(0) + 0.1))
    batches = list(_epoch(cases, rng))
    for _ in range(max(_EPOCHS, _MIN_STEPS // len(batches)) - 1):
        batches += _epoch(cases, rng)
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, weight_decay=0.1)
    for step, batch in enumerate(batches):
        factor = min((step + 1) / _WARMUP_STEPS, 1 - step / len(batches))
        optimizer.param_groups[0]["lr"] = _RATE * factor
        optimizer.zero_grad()
        torch.autograd.backward(_loss(network, batch))
        optimizer.step()
    return network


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
    ordered = [case for rivals in problems for case in rng.sample(rivals, len(rivals))]
    for start in range(0, len(ordered), _BATCH_ROWS):
        yield ordered[start : start + _BATCH_ROWS]


def _loss(network: LineNetwork, batch: Sequence[_Case]) -> torch.Tensor:
    lessons = [case.lesson for case in batch]
    sizes = torch.tensor([len(case.features) for case in batch])
    weights = torch.tensor([case.weight for case in batch])
    features = torch.from_numpy(np.concatenate([case.features for case in batch]))
    reached = torch.from_numpy(np.concatenate([lesson.reached for lesson in lessons]))
    failed = torch.from_numpy(np.concatenate([lesson.failed for lesson in lessons])).float()
    valid = torch.tensor([float(lesson.valid) for lesson in lessons])
    log_odds, failures = network(features, sizes)
    line_weights = reached * weights.repeat_interleave(sizes)
    by_line = binary_cross_entropy_with_logits(failures, failed, line_weights, reduction="sum")
    by_file = binary_cross_entropy_with_logits(log_odds, valid, weights, reduction="sum")
    by_pair = (weights * pair_loss(log_odds, lessons)).sum()
    return (by_line + _FILE_LOSS * by_file + _PAIR_LOSS * by_pair) / _BATCH_ROWS
