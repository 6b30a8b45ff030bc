"""Fits what a model does not know about one prover, from a few hundred of its labelled rows."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from leansieve.dataset.labels import label_of
from leansieve.evaluation.metrics import Floats, auroc
from leansieve.evaluation.scored import Scored
from leansieve.heuristic.config import Adaptation
from leansieve.heuristic.wording import wording_of
from leansieve.records import Row, group_of
from leansieve.records.schema import theorem_of
from leansieve.system import FileName, LeansieveError, note
from leansieve.system.on_disk import DiskList

_FOLDS = 5
_SIZE_SCALE = 3.0
"""Sizes differ little and matter much, so their weight is held back less than the others."""
_LEAST_WEIGHT = 0.01


class Fit(NamedTuple):
    adaptation: Adaptation
    held_out: Floats
    """Each row's log-odds, from a fit that saw nothing of its group."""
    aurocs: tuple[float, float]
    """The model's, and that of `held_out`."""


def _group(row: Row) -> str:
    """Attempts on one theorem stay together, also where no field says so."""
    return group_of(row | {"problem": theorem_of(row)})


def require_enough(source: FileName, rows: DiskList[Row]) -> None:
    valid, invalid = (
        len({_group(row) for row in rows if label_of(row) is verdict}) for verdict in (True, False)
    )
    if min(valid, invalid) < _FOLDS:
        raise LeansieveError(
            f"{source}: has valid rows for {valid} problems and invalid ones for {invalid}; "
            f"adapting needs {_FOLDS} of each, and does better with a hundred"
        )


def fit_adaptation(scored: Scored) -> Fit | None:
    """None unless it does better than the model alone, on problems that it left out."""
    _, sizes, words = zip(*map(wording_of, scored.texts), strict=True)
    vocabulary, logs, labels = DictVectorizer(), np.log1p(sizes), scored.labels
    dense = np.column_stack([scored.log_odds, _SIZE_SCALE * (logs - logs.mean())])
    features = hstack([dense, vocabulary.fit_transform(words)], format="csr")
    model, groups = LogisticRegression(max_iter=1000), list(map(_group, scored.rows))
    folds = StratifiedGroupKFold(_FOLDS)
    held_out = cross_val_predict(
        model, features, labels, groups=groups, cv=folds, method="decision_function"
    )
    before, after = (auroc(labels, log_odds) or 0.0 for log_odds in (scored.log_odds, held_out))
    note(f"AUROC on problems left out: {before:.3f} as it is, and {after:.3f} adapted.")
    if after <= before:
        note("That is no gain, so the model is only calibrated.")
        return None
    score, size, *weights = model.fit(features, labels).coef_[0].tolist()
    adaptation = Adaptation(
        bias=model.intercept_[0] - size * _SIZE_SCALE * logs.mean(),
        score=score,
        size=size * _SIZE_SCALE,
        words={
            word: round(weight, 4)
            for word, weight in zip(vocabulary.feature_names_, weights, strict=True)
            if abs(weight) >= _LEAST_WEIGHT
        },
    )
    return Fit(adaptation, held_out, (before, after))
