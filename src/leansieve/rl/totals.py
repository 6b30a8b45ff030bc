"""Adds up labelled rows: pass@k, failures, and where Lean's time went."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import Self

from leansieve.dataset.labels import kind_of, outcome_of
from leansieve.lean.error_kinds import unknown_name
from leansieve.records import Json, Row
from leansieve.records.schema import theorem_of
from leansieve.rl.pass_at_k import Counts, paired_table, pass_table
from leansieve.syntax.files.declarations import mentions_sorry
from leansieve.system import LeansieveError

SUMMARY_FORMAT = 1
_SHOWN = 20
_MOST_COMPARISONS = 28
_FOUND_BY_AUDIT = ("axiom", "unchecked", "no_theorem", "wrong_statement")


@dataclass
class _Samples:
    """By problem. A correction is no independent sample, so it only counts for the one that it mends."""

    attempts: Counter[str] = field(default_factory=Counter)
    valid: Counter[str] = field(default_factory=Counter)
    corrected: set[tuple[str, object]] = field(default_factory=set)
    corrections: int = 0

    def add(self, row: Row, sample: object) -> None:
        problem, is_valid = theorem_of(row), outcome_of(row) == "valid"
        if not row.get("round"):
            self.attempts[problem] += 1
            self.valid[problem] += is_valid
            return
        self.corrections += 1
        self.corrected.update([(problem, sample)] if is_valid else [])

    def counts(self, problems: Iterable[str]) -> list[Counts]:
        return [(self.attempts[problem], self.valid[problem]) for problem in problems]

    def table(self) -> Json:
        table = pass_table(self.counts(self.attempts))
        if self.corrections:
            valid = self.valid + Counter(problem for problem, _ in self.corrected)
            counts = [
                (count, min(count, valid[problem])) for problem, count in self.attempts.items()
            ]
            table["with_corrections"] = pass_table(counts)
        return table


class Totals:
    def __init__(self) -> None:
        self.outcomes, self._failures, self._names = Counter[str](), Counter[str](), Counter[str]()
        self._missed, self._unlabelled, self._audited = Counter[str](), 0, 0
        self._whole, self._provers = _Samples(), defaultdict[str, _Samples](_Samples)
        self._proved: set[str] = set()
        self._seconds, self._problem_seconds = (
            defaultdict[str, float](float),
            defaultdict[str, float](float),
        )
        self._slowest: list[tuple[float, str, str]] = []

    @classmethod
    def of(cls, rows: Iterable[Row]) -> Self:
        totals = cls()
        for row in rows:
            totals.add(row)
        return totals

    def add(self, row: Row, run: str | None = None) -> None:
        """`run` tells the rows of several files apart."""
        if (outcome := outcome_of(row)) is None or outcome == "skipped":
            self._unlabelled += 1
            return
        name = ": ".join(str(part) for part in (run, row.get("prover")) if part) or "unnamed"
        for samples in (self._whole, self._provers[name]):
            samples.add(row, (name, row.get("sample", row["id"])))
        self.outcomes[outcome] += 1
        if outcome == "valid":
            self._proved.add(theorem_of(row))
        else:
            self._failures[kind_of(row) or outcome] += 1
        self._names.update(filter(None, [unknown_name(row.get("error"))]))
        self._audited += "whole_file" in (row.get("checks") or ())
        is_hidden = outcome in _FOUND_BY_AUDIT or (
            outcome == "sorry" and not mentions_sorry(row["lean"])
        )
        if is_hidden and row["lean"].strip():
            self._missed[outcome] += 1
        if seconds := row.get("seconds"):
            self._seconds[outcome] += seconds
            self._problem_seconds[theorem_of(row)] += seconds
            push = heapq.heappush if len(self._slowest) < _SHOWN else heapq.heappushpop
            push(self._slowest, (seconds, str(row["id"]), outcome))

    def summary(self) -> Json:
        provers = {name: found for name, found in sorted(self._provers.items()) if found.attempts}
        if not provers:
            raise LeansieveError("the rows are all corrections; give the first round's file too")
        unproved = (
            spent for name, spent in self._problem_seconds.items() if name not in self._proved
        )
        comparisons = (_compared(*pair) for pair in combinations(provers.items(), 2))
        return {
            "format": SUMMARY_FORMAT,
            "rows": self.outcomes.total(),
            "unlabelled": self._unlabelled,
            "audited": self._audited,
            "corrections": self._whole.corrections,
            "proved": len(self._proved),
            **self._whole.table(),
            "provers": {name: samples.table() for name, samples in provers.items()},
            "comparisons": list(islice(filter(None, comparisons), _MOST_COMPARISONS)),
            "outcomes": dict(self.outcomes.most_common()),
            "failures": dict(self._failures.most_common()),
            "unknown_names": dict(self._names.most_common(_SHOWN)),
            "passed_without_audit": dict(self._missed.most_common()),
            "lean_seconds": {
                "total": sum(self._seconds.values()),
                "by_outcome": dict(sorted(self._seconds.items(), key=lambda pair: -pair[1])),
                "on_unproved_problems": sum(unproved),
                "slowest": [
                    {"id": name, "outcome": outcome, "seconds": seconds}
                    for seconds, name, outcome in sorted(self._slowest, reverse=True)
                ],
            },
        }


def _compared(first: tuple[str, _Samples], second: tuple[str, _Samples]) -> Json | None:
    if not (shared := sorted(first[1].attempts.keys() & second[1].attempts.keys())):
        return None
    table = paired_table(first[1].counts(shared), second[1].counts(shared))
    return {"first": first[0], "second": second[0], "problems": len(shared), "pass_at_k": table}
