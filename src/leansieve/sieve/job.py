"""The `sieve` command: reads attempts, scores them, checks them and writes each check."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import cast

from leansieve.lean.broken_statements import BrokenStatements, has_broken_statement
from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.pool.store import STORE_NAME, VerdictStore
from leansieve.records import Fields, Journal, Json, Row, write_records
from leansieve.records.writing import require_json_lines
from leansieve.scoring.rows import identity_of_model, scorer_at
from leansieve.sieve import replay as replaying
from leansieve.sieve.candidates import Candidates
from leansieve.sieve.live import labelled, live_checks
from leansieve.sieve.repairing import repairs
from leansieve.sieve.rows import Rows
from leansieve.sieve.scheduler import Plan, Scheduler
from leansieve.sieve.scoring import PacedScoring
from leansieve.sieve.summary import SieveSummary
from leansieve.system import FileName, LeansieveError, bar, digest, note, tracked
from leansieve.system.outputs import claimed
from leansieve.system.storage import cache_folder, side_file


def run_sieve(
    source: FileName,
    out: FileName,
    options: LeanOptions | None = None,
    *,
    model: FileName | None = None,
    budget: float | None = None,
    recall: float | None = None,
    proofs: int = 1,
    replay: bool = False,
    repair: bool = False,
    labels: FileName | None = None,
    cache: bool = True,
    fields: Fields = None,
) -> SieveSummary:
    """Checks attempts in the most promising order, and writes one row for each check to `out`.

    `model` is a shipped folder or a server's URL; without one, rows' own `p_valid` is used if any.
    It stops at `budget` seconds, or once it expects to have the share `recall` of the provable theorems.
    The attempts that got a verdict go to `labels`, as labelled rows.
    """
    source, out, options = Path(source), Path(out), options or LeanOptions()
    if budget is not None and not budget >= 0:
        raise LeansieveError(f"the budget is {budget}; it must be 0 or more seconds")
    if recall is not None and not 0 < recall <= 1:
        raise LeansieveError(
            f"the recall is {recall}; it must be above 0 and at most 1, as in 0.95"
        )
    if proofs < 1:
        raise LeansieveError(f"{proofs} proofs were asked for; it must be 1 or more")
    if replay and repair:
        raise LeansieveError("a repair needs Lean, so it does not go with a replay")
    if replay and labels:
        raise LeansieveError("a replay makes no labels; its rows have theirs already")
    outputs = [Path(path) for path in (out, labels) if path]
    for path in outputs:
        require_json_lines(path)
    longest = math.inf if replay and "timeout" not in options.model_fields_set else options.timeout
    plan = Plan(longest, math.inf if budget is None else budget, recall, proofs)
    with claimed(outputs, [source]):
        rows = Rows(
            source,
            fields,
            plan if replay else None,
            options,
            bool(model),
            bool(labels),
        )
        return _sieve(rows, outputs, options, model, plan, cache, repair)


def _sieve(
    rows: Rows,
    outputs: Sequence[Path],
    options: LeanOptions,
    model: FileName | None,
    plan: Plan,
    cache: bool,
    repair: bool,
) -> SieveSummary:
    out, *labels = outputs
    candidates = Candidates.of(tracked(rows, "read"))
    summary = SieveSummary(len(rows.names), candidates.theorem_count, skipped=rows.skipped)
    if not rows.names:
        for path in outputs:
            write_records(path, [])
        return summary
    journals, scoring = [], None
    if model:
        scorer = scorer_at(model)
        job = digest(rows.content, identity_of_model(scorer), "paced")
        journals.append(Journal(side_file(out, ".scores"), job))

        def score(attempts: Sequence[int]) -> list[float]:
            texts = [rows.attempts[attempt].lean for attempt in attempts]
            return [prediction.p_valid for prediction in scorer.score(texts)]

        candidates = candidates.scored(None)
        scoring = PacedScoring(score, summary.attempts, journals[-1])
    scheduler = Scheduler(candidates, plan, scoring)
    if rows.results:
        paid = replaying.replay(scheduler, rows.results)
        write_records(out, _reported((check._asdict() for check in paid), rows, summary))
        summary.everything_seconds = sum(
            min(result.seconds, plan.longest) for result in rows.results
        )
    else:
        with ExitStack() as stack:
            pool, store = stack.enter_context(closing(open_pool(options))), None
            if scoring:
                scoring.workers = pool.size
            limits = options.timeout, options.memory_mb
            if cache:
                store = VerdictStore(cache_folder() / STORE_NAME, pool.identity, *limits)
                stack.callback(store.close)
            job = digest(rows.content, pool.identity.key, *limits)
            journals.append(made := Journal(side_file(out, ".journal"), job))
            checks = live_checks(scheduler, rows.attempts, pool, store, made)
            stack.enter_context(closing(checks))
            if repair:
                journals.append(Journal(side_file(out, ".repairs"), digest(job, str(plan))))

            def then_repairs() -> Iterator[Json]:
                yield from checks
                per_check = summary.lean_seconds / max(1, summary.outcomes.total())
                summary.everything_seconds = per_check * summary.attempts
                if repair:
                    left = max(0.0, plan.budget - summary.lean_seconds)
                    yield from repairs(
                        scheduler.unproved(), rows.attempts, options, left, journals[-1]
                    )

            write_records(out, _reported(then_repairs(), rows, summary))
            for path in labels:
                write_records(path, labelled(made, rows.whole, plan.longest))
    summary.unconfirmed = scheduler.final_estimate()
    if scoring:
        summary.scoring_seconds, summary.scored = scoring.seconds, scoring.scored
    for journal in journals:
        journal.remove()
    return summary


def _reported(checks: Iterable[Json], rows: Rows, summary: SieveSummary) -> Iterator[Json]:
    broken, unchecked = BrokenStatements(), 0
    with bar("confirmed", summary.theorems, "theorem", miniters=0) as progress:
        for check in checks:
            attempt, outcome = check.pop("attempt"), check["outcome"]
            check.pop("limit_rung", None)
            check |= {"stored": True} if "stored" in check else {}
            name, theorem = rows.names[attempt]
            is_new = outcome == "valid" and theorem not in summary.confirmed
            if is_new:
                summary.confirmed[theorem] = name
            if outcome == "repaired":
                summary.repaired[theorem] = name
            summary.outcomes[outcome] += 1
            summary.lean_seconds += check["seconds"]
            progress.update(is_new)
            if outcome == "environment":
                row = cast(Row, {"error": None, **check, "id": name, "problem": theorem})
                if has_broken_statement(row):
                    broken.add(row | {"statement": rows.attempts[attempt].statement or ""})
                elif (unchecked := unchecked + 1) == 1:
                    note(f"Warning: {name} could not be checked. Is --project needed?")
            limit = check["limit"] if check["limit"] < math.inf else None
            yield {"id": name, "problem": theorem, **check, "limit": limit}
    if report := broken.report():
        note(f"Warning: {report}")
