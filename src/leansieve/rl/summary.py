"""`summarize`: what a labelled run says about its provers, and where Lean's time went."""

import heapq
from collections import Counter, defaultdict
from pathlib import Path

from leansieve.dataset.labels import kind_of, outcome_of
from leansieve.lean.error_kinds import unknown_name
from leansieve.records import Fields, Json, Row, read_records
from leansieve.records.schema import theorem_of
from leansieve.rl.pass_at_k import pass_table
from leansieve.syntax.files.declarations import mentions_sorry
from leansieve.system import FileName, LeansieveError, tracked, write_json, write_text
from leansieve.system.outputs import claimed
from leansieve.system.pages import render_page

SUMMARY_FORMAT = 1
_SHOWN = 20
_FOUND_BY_AUDIT = ("axiom", "unchecked", "no_theorem", "wrong_statement")


def summarize(source: FileName, out: FileName, *, fields: Fields = None) -> Json:
    """Writes summary.json and summary.html into the folder `out`, and returns the summary."""
    data, page = Path(out) / "summary.json", Path(out) / "summary.html"
    with claimed([data, page], [source]):
        totals = _Totals()
        for row in tracked(read_records(source, required=(), fields=fields), "summarize"):
            totals.add(row)
        if not totals.outcomes:
            raise LeansieveError(f"{source}: no row has a verdict; run `leansieve label`")
        summary = totals.summary()
        template = Path(__file__).with_name("summary.html")
        write_text(page, render_page(template, title=Path(source).name, summary=summary))
        write_json(data, summary)
    return summary


class _Totals:
    def __init__(self) -> None:
        self.outcomes, self._failures, self._names = Counter[str](), Counter[str](), Counter[str]()
        self._missed, self._unlabelled = Counter[str](), 0
        self._attempts: dict[str, Counter[str]] = defaultdict(Counter)
        """For each prover, by problem."""
        self._valid: dict[str, Counter[str]] = defaultdict(Counter)
        self._seconds: dict[str, float] = defaultdict(float)
        self._problem_seconds: dict[str, float] = defaultdict(float)
        self._slowest: list[tuple[float, str, str]] = []

    def add(self, row: Row) -> None:
        if (outcome := outcome_of(row)) is None or outcome == "skipped":
            self._unlabelled += 1
            return
        row = row | {"lean": row.get("lean") or ""}
        prover, problem = str(row.get("prover") or "unnamed"), theorem_of(row)
        self.outcomes[outcome] += 1
        self._attempts[prover][problem] += 1
        self._valid[prover][problem] += outcome == "valid"
        if outcome != "valid":
            self._failures[kind_of(row) or outcome] += 1
        self._names.update(filter(None, [unknown_name(row.get("error"))]))
        if outcome in _FOUND_BY_AUDIT or (outcome == "sorry" and not mentions_sorry(row["lean"])):
            self._missed[outcome] += 1
        if seconds := row.get("seconds"):
            self._seconds[outcome] += seconds
            self._problem_seconds[problem] += seconds
            push = heapq.heappush if len(self._slowest) < _SHOWN else heapq.heappushpop
            push(self._slowest, (seconds, str(row["id"]), outcome))

    def summary(self) -> Json:
        attempts, valid = (sum(by.values(), Counter[str]()) for by in (self._attempts, self._valid))
        unproved = (spent for problem, spent in self._problem_seconds.items() if not valid[problem])
        return {
            "format": SUMMARY_FORMAT,
            "rows": self.outcomes.total(),
            "unlabelled": self._unlabelled,
            "proved": len(valid),
            **_passes(attempts, valid),
            "provers": {
                name: _passes(self._attempts[name], self._valid[name])
                for name in sorted(self._attempts)
            },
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


def _passes(attempts: Counter[str], valid: Counter[str]) -> Json:
    return pass_table([(count, valid[problem]) for problem, count in attempts.items()])


def in_brief(summary: Json) -> str:
    def listed(counts: Json) -> str:
        return ", ".join(f"{name} {count}" for name, count in list(counts.items())[:5]) or "none"

    lines = [
        f"{summary['rows']} attempts prove {summary['proved']} of {summary['problems']} problems."
    ]
    for name, table in summary["provers"].items():
        figures = list(table["pass_at_k"].items())
        shown = ", ".join(
            f"pass@{k} {value:.1%}" for k, value in dict([figures[0], figures[-1]]).items()
        )
        lines.append(f"{name}: {shown}, on {table['problems']} problems")
    time = summary["lean_seconds"]
    return "\n".join([
        *lines,
        f"Failures: {listed(summary['failures'])}",
        f"Unknown names: {listed(summary['unknown_names'])}",
        f"Only the audit caught: {listed(summary['passed_without_audit'])}",
        f"Lean time: {time['total']:.0f} s, {time['on_unproved_problems']:.0f} s of it on unproved problems",
    ])  # fmt: skip
