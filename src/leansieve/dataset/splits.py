"""Turns clean labelled rows into splits that share no problem."""

from array import array
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from leansieve.dataset.labels import label_of, reason_of
from leansieve.recipes import Recipe
from leansieve.records import Row, group_of, read_records, rows_in
from leansieve.syntax.files.clauses import statement_key
from leansieve.system import LeansieveError, digest, tracked
from leansieve.system.parallel import mapped

SPLITS = ("train", "selection", "calibration", "test", "held_out")
_ROLES = (None, "train", "selection", "calibration", "validation", "test", "held_out")
"""A problem takes the last of its rows' roles in this order."""
_TRAIN = _ROLES.index("train")

_Numbers = NDArray[np.int64]


def _hash(*parts: Any) -> int:
    return int(digest(*parts)[:15], 16)


def _summary(recipe: Recipe, row: Row) -> tuple[int, int, int, int, int, int]:
    """Hashes of the row's id, its group, what else ties it to others, and its text; then its
    role, and its label or -1."""
    rules = recipe.dataset
    label = label_of(row, rules.limits_are_failures, rules.statement_errors_are_failures)
    tie = name = _hash("row", str(row["id"]))
    # Statement mutants of different problems can meet, and would chain them all together.
    if row.get("parent") is not None:
        tie = _hash("row", str(row["parent"]))
    elif label is not None and (key := statement_key(row.get("statement") or row["lean"])):
        tie = _hash("statement", key)
    group = _hash("group", group_of(row))
    if label is None:
        return name, group, tie, 0, 0, -1
    lines = [line for _, line in recipe.encoding.lines(row["lean"])]
    # The empty text is one text, but a model that met it only once takes it for a safe proof.
    text = _hash(lines or (label, row.get("parent")))
    held_out = row.get("family") in rules.held_out_families
    role = "held_out" if held_out else recipe.source_of(row["id"]).role
    return name, group, tie, text, _ROLES.index(role), label


class SplitPlan:
    """Decides from one pass over the rows where each goes, keeping six numbers for each."""

    def __init__(self, path: Path, recipe: Recipe) -> None:
        self._path, self._recipe = path, recipe
        self.dropped: Counter[str] = Counter()
        numbers, first_rows = array("q"), dict[str, int]()
        summaries = mapped(partial(_summary, recipe), tracked(read_records(path), "split"))
        for place, (row, summary) in enumerate(summaries):
            numbers.extend(summary)
            first_rows.setdefault(group_of(row), place)
            if summary[-1] < 0:
                self.dropped[f"outcome {reason_of(row)}"] += 1
        ids, groups, ties, texts, roles, labels = np.asarray(numbers).reshape(-1, 6).T
        self._problems = _connected(ids, groups, ties)
        # By its least group, so that the order of the rows does not matter.
        self._names = [""] * (self._problems.max(initial=0) + 1)
        for name in sorted(first_rows, reverse=True):
            self._names[self._problems[first_rows[name]]] = name
        self._roles = self._assigned(texts, roles, labels)
        self.counts: dict[str, Counter[str]] = {name: Counter() for name in SPLITS}
        for role, label in zip(self._roles.data, labels.tolist(), strict=True):
            for split in _splits_of(role):
                self.counts[split]["valid" if label else "invalid"] += 1
        for name in ("train", "selection", "calibration"):
            if len(self.counts[name]) < 2:
                raise LeansieveError(
                    f"the {name} split needs valid and invalid rows, and has "
                    f"{dict(self.counts[name]) or 'none'}; add problems, or raise its share"
                )

    def _assigned(self, texts: _Numbers, roles: _Numbers, labels: _Numbers) -> _Numbers:
        """Each row's role in the end, or 0 for a row that is dropped."""
        strongest = np.zeros(len(self._names), np.int64)
        np.maximum.at(strongest, self._problems, roles)
        supplied = {split for role in np.unique(roles) for split in _splits_of(role)}
        usable, shared_role = labels >= 0, strongest[self._problems]
        torn = usable & np.isin(texts, np.intersect1d(texts[labels == 0], texts[labels == 1]))
        displaced = usable & ~torn & (shared_role > _TRAIN) & (shared_role != roles)
        # A copy that the user set aside wins over its twin in the training data.
        order = np.argsort(roles <= _TRAIN, kind="stable")
        order = order[(usable & ~torn & ~displaced)[order]]
        kept = order[np.unique(texts[order], return_index=True)[1]]
        self.dropped += Counter({
            "same text, other label": int(torn.sum()),
            "problem set aside by another source": int(displaced.sum()),
            "duplicate": len(order) - len(kept),
        })  # fmt: skip
        for problem in np.flatnonzero(strongest == 0):
            strongest[problem] = _ROLES.index(self._draw(self._names[problem], supplied))
        assigned = np.zeros(len(roles), np.int64)
        assigned[kept] = strongest[self._problems[kept]]
        return assigned

    def _draw(self, group: str, supplied: set[str]) -> str:
        """By hash, so that a group stays in its split as the data grows."""
        draw = int(digest(self._recipe.seed, f"group {group}")[:12], 16) / 16**12
        for split in ("test", "selection", "calibration"):
            draw -= getattr(self._recipe.dataset, split)
            if draw < 0:
                return "train" if split in supplied else split
        return "train"

    def placed_rows(self) -> Iterator[tuple[str, Row]]:
        for row, role, problem in zip(
            rows_in(self._path), self._roles, self._problems, strict=True
        ):
            yield from (
                (split, row | {"group": self._names[problem]}) for split in _splits_of(role)
            )


def _connected(ids: _Numbers, *links: _Numbers) -> _Numbers:
    """A number for each row, the same for rows that any chain of links joins."""
    keys = np.unique(np.concatenate([np.unique(column) for column in (ids, *links)]))
    rows, *ends = (np.searchsorted(keys, column).astype(np.int32) for column in (ids, *links))
    edges = np.tile(rows, len(ends)), np.concatenate(ends)
    graph = coo_matrix((np.ones(len(edges[0]), bool), edges), (len(keys), len(keys)))
    return np.asarray(connected_components(graph, directed=False)[1][rows])


def _splits_of(role: int) -> tuple[str, ...]:
    name = _ROLES[role]
    return ("selection", "calibration") if name == "validation" else (name,) if name else ()
