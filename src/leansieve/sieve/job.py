"""The `sieve` command: reads attempts, scores them, checks them and writes each check."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

from leansieve.lean.options import LeanOptions
from leansieve.lean.pool import open_pool
from leansieve.lean.store import STORE_NAME, VerdictStore
from leansieve.lean.verdict import Attempt
from leansieve.records import Fields, Journal, Json, Row, write_records
from leansieve.records.schema import checked, read_mapped, theorem_of
from leansieve.scoring.rows import identity_of_model, scorer_at
from leansieve.sieve import replay as replaying
from leansieve.sieve.candidates import Candidates
from leansieve.sieve.live import live_checks
from leansieve.sieve.repairing import repairs
from leansieve.sieve.scheduler import Plan, Scheduler
from leansieve.sieve.scoring import PacedScoring
from leansieve.system import FileName, LeansieveError, bar, digest, note, tracked
from leansieve.system.on_disk import DiskList
from leansieve.system.outputs import claimed
from leansieve.system.storage import cache_folder, side_file


@dataclass
class SieveSummary:
    attempts: int = 0
    theorems: int = 0
    confirmed: dict[str, str | int] = field(default_factory=dict)
    """Each confirmed theorem, with the id of its first proof."""
    outcomes: Counter[str] = field(default_factory=Counter)
    lean_seconds: float = 0.0
    scoring_seconds: float = 0.0
    everything_seconds: float = 0.0
    """To check every attempt: recorded in a replay, else estimated from the checks made."""
    skipped: int = 0
    """Rows that a replay had no verdict or time for."""
    unconfirmed: float = 0.0
    """An estimate of the theorems that have a valid attempt, and were not confirmed."""
    scored: int = 0
    """Attempts that `model` scored."""
    repaired: dict[str, str | int] = field(default_factory=dict)
    """Other theorems, each with the id of the attempt that was mended into its proof."""

    def __str__(self) -> str:
        saved = max(0.0, self.everything_seconds - self.lean_seconds)
        skipped = f" {self.skipped} rows had no verdict or time to replay." if self.skipped else ""
        repaired = f" Repaired {len(self.repaired)} more." if self.repaired else ""
        price = (
            f"an estimated {self.unconfirmed:.1f} provable theorems left unconfirmed"
            if self.unconfirmed
            else "no provable theorem left unconfirmed"
        )
        return (
            f"Confirmed {len(self.confirmed)} of {self.theorems} theorems with "
            f"{self.outcomes.total()} checks of {self.attempts} attempts.{repaired}{skipped}\n"
            f"Lean time: {self.lean_seconds:.1f} s, saving about {saved:.1f} s against checking "
            f"everything, with {price}.\n"
            f"Scoring time: {self.scoring_seconds:.1f} s, for {self.scored} attempts."
        )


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
    cache: bool = True,
    fields: Fields = None,
) -> SieveSummary:
    """Checks attempts in the most promising order, and writes one row for each check to `out`.

    `model` is a shipped folder or a server's URL; without one, rows' own `p_valid` is used if any.
    It stops at `budget` seconds, or once it expects to have the share `recall` of the provable theorems.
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
    longest = math.inf if replay and "timeout" not in options.model_fields_set else options.timeout
    plan = Plan(longest, math.inf if budget is None else budget, recall, proofs)
    with claimed([out], [source]):
        rows = _Rows(source, fields, plan if replay else None, options.all_messages, bool(model))
        return _sieve(rows, out, options, model, plan, cache, repair)


def _sieve(
    rows: "_Rows",
    out: Path,
    options: LeanOptions,
    model: FileName | None,
    plan: Plan,
    cache: bool,
    repair: bool,
) -> SieveSummary:
    candidates = Candidates.of(tracked(rows, "read"))
    summary = SieveSummary(len(rows.names), candidates.theorem_count, skipped=rows.skipped)
    if not rows.names:
        write_records(out, [])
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
        summary.everything_seconds = sum(min(own.seconds, plan.longest) for own in rows.results)
    else:
        with ExitStack() as stack:
            pool, store = stack.enter_context(closing(open_pool(options))), None
            limits = options.timeout, options.memory_mb
            if cache:
                store = VerdictStore(cache_folder() / STORE_NAME, pool.identity, *limits)
                stack.callback(store.close)
            job = digest(rows.content, pool.identity.key, *limits)
            journals.append(Journal(side_file(out, ".journal"), job))
            checks = live_checks(scheduler, rows.attempts, pool, store, journals[-1])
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
    summary.unconfirmed = scheduler.final_estimate()
    if scoring:
        summary.scoring_seconds, summary.scored = scoring.seconds, scoring.scored
    for journal in journals:
        journal.remove()
    return summary


class _Rows:
    """Reads the input once, keeping apart what the scheduler must not see."""

    def __init__(
        self, source: Path, fields: Fields, replay: Plan | None, all_messages: bool, is_scored: bool
    ) -> None:
        self._source, self._fields, self._all_messages = source, fields, all_messages
        self._replay, self._needs_text = replay, is_scored or not replay
        self.names: DiskList[tuple[str | int, str]] = DiskList()
        """Each attempt's id and theorem."""
        self.attempts: DiskList[Attempt] = DiskList()
        self.results: list[replaying.Recorded] = []
        self.skipped = 0
        self.content = ""

    def __iter__(self) -> Iterator[Row]:
        for row in checked(self._with_length(), ("lean",) if self._needs_text else ()):
            if self._replay and not replaying.can_replay(row, self._replay.longest):
                self.skipped += 1
                continue
            theorem, attempt = theorem_of(row), self._needs_text and Attempt.of(row)
            self.names.append((row["id"], theorem))
            if self._replay:
                self.results.append(replaying.recorded(row))
            if attempt:
                attempt = replace(attempt, all_messages=self._all_messages)
                self.attempts.append(attempt)
                self.content = digest(self.content, theorem, attempt)
            shown = {name: row.get(name) for name in ("lean", "length", "p_valid")}
            yield cast(Row, shown | {"problem": theorem})
        if self.skipped and not self.names:
            raise LeansieveError(
                f"{self._source}: a replay needs rows with a verdict and `seconds`"
            )

    def _with_length(self) -> Iterator[tuple[str, Json]]:
        for place, row in read_mapped(self._source, self._fields):
            length = row.get("length")
            has_length = isinstance(length, int | float) and 0 <= length < math.inf
            if row.get("lean") is None and not self._needs_text and not has_length:
                raise LeansieveError(f"{place}: the row has neither `lean` nor its `length`")
            yield place, row


def _reported(checks: Iterable[Json], rows: _Rows, summary: SieveSummary) -> Iterator[Json]:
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
            if outcome == "environment" and summary.outcomes[outcome] == 1:
                note(f"Warning: {name} could not be checked. Is --project needed?")
            limit = check["limit"] if check["limit"] < math.inf else None
            yield {"id": name, "problem": theorem, **check, "limit": limit}
