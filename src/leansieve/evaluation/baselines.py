"""The two scorers that a model has to beat: shorter is better, and TF-IDF."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from leansieve.dataset.labels import label_of
from leansieve.evaluation.calibration import fit_calibration
from leansieve.evaluation.metrics import Floats
from leansieve.evaluation.scored import Scored
from leansieve.model.config import Calibration
from leansieve.records import Row
from leansieve.syntax.files.clauses import statement_key
from leansieve.system import read_versioned, write_json
from leansieve.system.parallel import chunks
from leansieve.text.header import bare_code

BASELINES_FILE = "baselines.json"
_FORMAT = 1
_MAX_ROWS = 50_000


def _vectorizer(**options: Any) -> Any:
    return TfidfVectorizer(
        token_pattern=r"[\w.']+|\S", ngram_range=(1, 2), lowercase=False, sublinear_tf=True,
        **options,
    )  # fmt: skip


@dataclass
class Baselines:
    """Also remembers which problems were trained on, for `evaluate` to warn of."""

    terms: dict[str, list[float]]
    """Each n-gram's inverse document frequency and weight."""
    trained_on: set[str]
    calibrations: dict[str, Calibration] = field(default_factory=dict)

    @classmethod
    def fit(cls, rows: Iterable[Row]) -> Self:
        rng = np.random.default_rng(0)
        sample: list[tuple[str, bool]] = []
        keys = set()
        for number, row in enumerate(rows):
            keys.add(statement_key(row["lean"]))
            example = bare_code(row["lean"]), bool(label_of(row))
            if number < _MAX_ROWS:
                sample.append(example)
            elif (place := rng.integers(number + 1)) < _MAX_ROWS:
                sample[place] = example
        vectorizer = _vectorizer(max_features=50_000)
        features = vectorizer.fit_transform(text for text, _ in sample)
        model = LogisticRegression(C=4, max_iter=1000).fit(features, [valid for _, valid in sample])
        figures = np.round(np.stack([vectorizer.idf_, model.coef_[0]], 1), 4).tolist()
        terms = dict(zip(vectorizer.get_feature_names_out(), figures, strict=True))
        return cls(terms, {key for key in keys if key})

    def scores(self, texts: Iterable[str]) -> dict[str, Floats]:
        vectorizer = _vectorizer(vocabulary=list(self.terms))
        vectorizer.idf_, weights = np.array(list(self.terms.values())).T
        lengths, by_terms = list[int](), []
        for codes in chunks(map(bare_code, texts), 4096):
            lengths += map(len, codes)
            by_terms.append(vectorizer.transform(codes) @ weights)
        return {"shorter": -np.log1p(lengths), "tfidf": np.concatenate(by_terms)}

    def calibrate(self, scored: Scored, half_valid: Floats | None = None) -> None:
        """Also calibrates a blend's model alone, which reports give beside the baselines."""
        rivals, labels = scored.without_heuristic | self.scores(scored.texts), scored.labels
        self.calibrations = {
            name: fit_calibration(labels, scores, None, half_valid)
            for name, scores in rivals.items()
        }

    def save(self, path: Path) -> None:
        write_json(path, {
            "format": _FORMAT,
            "calibrations": {name: fitted.model_dump() for name, fitted in self.calibrations.items()},
            "trained_on": sorted(self.trained_on),
            "terms": self.terms,
        })  # fmt: skip

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_versioned(path, _FORMAT)
        calibrations = {name: Calibration(**fit) for name, fit in saved["calibrations"].items()}
        return cls(saved["terms"], set(saved["trained_on"]), calibrations)
