"""Lean's audited verdict as a reward, for TRL and for verl."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, cast

from leansieve.lean.broken_statements import BrokenStatements, has_broken_statement, require_mathlib
from leansieve.lean.options import LeanOptions
from leansieve.lean.project import usual_header
from leansieve.lean.verdict import OUTCOMES
from leansieve.records import Json, Row
from leansieve.rl.completions import STATEMENT_COLUMNS, attempts_in
from leansieve.rl.partial_credit import progress_of
from leansieve.rl.shared_checker import checker_for
from leansieve.syntax.files.goals import goals_of
from leansieve.system import LeansieveError, first_line

_STATEMENTS_TO_GIVE_UP = 8


def make_lean_reward(
    options: LeanOptions | None = None, *, partial_credit: float = 0.0
) -> Callable[..., list[float]]:
    """A function for `reward_funcs`: 1 for a valid proof of the data set's `statement`, else 0.

    A failed proof can earn up to `partial_credit` for the part of its goal that it disposed of.
    """
    return _LeanReward(options or LeanOptions(), partial_credit)


def compute_score(*arguments: Any, partial_credit: float = 0.0, **keywords: Any) -> Any:
    """verl's `(data_source, solution_str, ground_truth, extra_info)`, with `LeanOptions` as keywords.

    The managers that name their arguments take extra fields, so they get a `score` and the outcome.
    The `prime` manager does neither, and gets a float.
    """
    for name in keywords.keys() - LeanOptions.model_fields.keys():
        # verl adds keywords of its own, so only one that resembles ours is a mistake.
        if meant := get_close_matches(name, [*LeanOptions.model_fields, "partial_credit"], 1, 0.75):
            raise LeansieveError(f"no option `{name}`; did you mean `{meant[0]}`?")
    known = {name: value for name, value in keywords.items() if name in LeanOptions.model_fields}
    names = "data_source", "solution_str", "ground_truth", "extra_info"
    given = dict(zip(names, arguments, strict=False)) | keywords
    is_batch = "solution_strs" in given
    replies, truths, extras = (given[f"{n}s"] if is_batch else [given.get(n)] for n in names[1:])
    stated = list(map(_statement_columns, truths, extras))
    columns = {name: [row.get(name) for row in stated] for name in STATEMENT_COLUMNS}
    reward = _LeanReward(LeanOptions(**known), partial_credit)
    # verl averages each extra field, so an outcome is given as a 1 among 0s.
    results = [
        {"score": paid, **{f"lean/{name}": float(name == row["outcome"]) for name in OUTCOMES}}
        for row, paid in reward.judged(None, [reply or "" for reply in replies], columns, is_batch)
    ]
    return results if is_batch else results[0]["score"] if arguments else results[0]


def _statement_columns(ground_truth: Any, extra_info: Any) -> Json:
    """Kimina-Prover-RL's data has a fixed sentence as its `ground_truth`."""
    if isinstance(ground_truth, str) and any(goal.proof for goal in goals_of(ground_truth)):
        return {"statement": ground_truth}
    return dict(extra_info or {})


class _LeanReward:
    __name__ = "lean_reward"

    def __init__(self, options: LeanOptions, partial_credit: float) -> None:
        if not 0 <= partial_credit < 1:
            raise LeansieveError(
                f"partial_credit is {partial_credit}; it must be from 0 to below 1"
            )
        self._options, self._partial_credit = options, partial_credit

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
    ) -> list[float]:
        results = self.judged(prompts, completions, columns, is_batch=True)
        outcomes = [row["outcome"] for row, _ in results]
        if log_metric := columns.get("log_metric"):
            for name in OUTCOMES:  # All of them, because TRL gathers each across its processes.
                log_metric(f"lean/{name}", outcomes.count(name) / max(1, len(outcomes)))
        if log_extra := columns.get("log_extra"):
            log_extra("lean_outcome", outcomes)
            log_extra("lean_error", [first_line(row["error"] or "") for row, _ in results])
        return [paid for _, paid in results]

    def judged(
        self,
        prompts: Sequence[Any] | None,
        completions: Sequence[Any],
        columns: Json,
        is_batch: bool,
    ) -> list[tuple[Json, float]]:
        """Each completion's labelled row, and its reward."""
        attempts = attempts_in(prompts, completions, columns, False, usual_header(self._options))
        if not all(row["statement"] for row in attempts):
            raise LeansieveError(
                "the data set needs a `statement` or `formal_statement` in every row; without it, "
                "a proof of anything would be paid"
            )
        checker = checker_for(self._options)
        rows = checker.check(attempts)
        _health[self._options].watch(cast(list[Row], rows), is_batch)
        progress = progress_of(rows, checker) if self._partial_credit else [0.0] * len(rows)
        return [
            (row, 1.0 if row["valid"] else self._partial_credit * share)
            for row, share in zip(rows, progress, strict=True)
        ]


@dataclass
class _Health:
    """Ends a run in which Lean can check nothing. A few bad statements or crashes only warn."""

    has_worked: bool = False
    unchecked: set[str] = field(default_factory=set)
    broken: BrokenStatements = field(default_factory=BrokenStatements)

    def watch(self, rows: list[Row], is_batch: bool) -> None:
        for row in rows:
            self.broken.add(row)
        if report := self.broken.report():
            warnings.warn(f"{report} Until then, their rewards are 0.", stacklevel=4)
        unjudged = (row for row in rows if row["outcome"] in ("crash", "environment"))
        failed = [row for row in unjudged if not has_broken_statement(row)]
        self.has_worked |= len(failed) < len(rows)
        if not failed:
            return
        cause = f"{failed[0]['outcome']}: {first_line(failed[0]['error'])}"
        if not self.has_worked:
            self.unchecked.update(row["statement"] for row in failed)
            require_mathlib(failed[0]["outcome"], failed[0]["error"])
            # One sample says little about the others.
            is_telling = is_batch and failed[0]["outcome"] == "environment"
            if is_telling or len(self.unchecked) >= _STATEMENTS_TO_GIVE_UP:
                raise LeansieveError(f"Lean cannot check these statements ({cause})")
        warnings.warn(
            f"{len(failed)} completions got no verdict, and a reward of 0 ({cause})", stacklevel=4
        )


_health: dict[LeanOptions, _Health] = defaultdict(_Health)
