"""Labelled rows together with a model's predictions."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from leansieve.dataset.labels import label_of, reason_of
from leansieve.evaluation.metrics import Flags, Floats
from leansieve.model.scorer import Prediction, Scorer
from leansieve.records import Row, problem_of
from leansieve.scoring.rows import predicted
from leansieve.syntax.files.clauses import statement_key
from leansieve.system import tracked
from leansieve.system.on_disk import DiskList


@dataclass(frozen=True)
class Scored:
    rows: DiskList[Row]
    predictions: DiskList[Prediction]
    skipped: Counter[str]
    """Rows that carry no verdict on their text, by outcome."""
    seconds: float = 0.0
    """What scoring took."""

    @classmethod
    def of(cls, scorer: Scorer, rows: Iterable[Row], title: str = "score") -> Self:
        usable, skipped = DiskList[Row](), Counter[str]()
        for row in rows:
            if label_of(row) is None:
                skipped[reason_of(row)] += 1
            else:
                usable.append(row)
        started, found = time.perf_counter(), tracked(predicted(scorer, usable), title, len(usable))
        predictions = DiskList(prediction for _, prediction in found)
        return cls(usable, predictions, skipped, time.perf_counter() - started)

    @property
    def texts(self) -> Iterator[str]:
        return (row["lean"] for row in self.rows)

    @property
    def labels(self) -> Flags:
        return np.array([label_of(row) for row in self.rows], dtype=bool)

    @property
    def problems(self) -> list[str]:
        """A row that names none is an attempt on the theorem that it states."""
        return [
            (row.get("problem") is None and statement_key(row["lean"])) or problem_of(row)
            for row in self.rows
        ]

    @property
    def without_heuristic(self) -> dict[str, Floats]:
        """The members' own log-odds, if they are not the whole score."""
        alone = np.array([prediction.member_log_odds for prediction in self.predictions])
        return {} if np.array_equal(alone, self.log_odds) else {"model_alone": alone}

    @property
    def log_odds(self) -> Floats:
        return np.array([prediction.log_odds for prediction in self.predictions])
