"""The one figure by which checkpoints, and the loop's models, are compared."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import distributed

from leansieve.dataset.labels import BINARY_CLASSES
from leansieve.dataset.tokens import Example, examples_of
from leansieve.evaluation.metrics import auroc, auroc_within
from leansieve.model.scorer import Scorer
from leansieve.records import read_records


class SelectionFigures(NamedTuple):
    mean_auroc: float
    auroc: float
    auroc_within: float | None


def _log_odds(scorer: Scorer, examples: Sequence[Example]) -> list[float]:
    is_shared = distributed.is_available() and distributed.is_initialized()
    rank, ranks = (distributed.get_rank(), distributed.get_world_size()) if is_shared else (0, 1)
    share = examples[len(examples) * rank // ranks : len(examples) * (rank + 1) // ranks]
    predictions = scorer.predict([example.encoded for example in share])
    shares = [[prediction.log_odds for prediction in predictions]] * ranks
    if is_shared:
        distributed.all_gather_object(shares, shares[0])
    return [score for scores in shares for score in scores]


def selection_figures(scorer: Scorer, examples: Sequence[Example]) -> SelectionFigures:
    """Under several processes, all of them must call this, and each scores its share."""
    scores = np.array(_log_odds(scorer, examples))
    labels = np.array([example.valid for example in examples])
    pooled = auroc(labels, scores) or 0.0
    within = auroc_within(labels, scores, [example.problem for example in examples])
    return SelectionFigures(pooled if within is None else (pooled + within) / 2, pooled, within)


def mean_auroc_on(scorer: Scorer, split: Path) -> float:
    examples = examples_of(read_records(split), scorer.encoder, BINARY_CLASSES)
    return selection_figures(scorer, examples).mean_auroc
