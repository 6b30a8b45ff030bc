"""Lean's audited verdict as a reward, for TRL and for verl."""

import os
import threading
import warnings
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any, cast

from leansieve.lean.broken_statements import BrokenStatements, has_broken_statement
from leansieve.lean.checker import Checker
from leansieve.lean.options import LeanOptions
from leansieve.records import Json, Row
from leansieve.records.columns import with_our_fields
from leansieve.rl.completions import STATEMENT_COLUMNS, attempts_in
from leansieve.rl.partial_credit import progress_of
from leansieve.syntax.files.goals import goals_of
from leansieve.system import LeansieveError, first_line
from leansieve.text.header import imports_of

_starting = threading.Lock()
_broken_statements = BrokenStatements()


def make_lean_reward(
    options: LeanOptions | None = None, *, partial_credit: float = 0.0
) -> Callable[..., list[float]]:
    """A function for `reward_funcs`: 1 for a valid proof of the data set's `statement`, else 0.

    A failed proof can earn up to `partial_credit` for the part of its goal that it disposed of.
    """
    if not 0 <= partial_credit < 1:
        raise LeansieveError(f"partial_credit is {partial_credit}; it must be from 0 to below 1")
    return _LeanReward(options or LeanOptions(), partial_credit)


def compute_score(
    data_source: str = "",
    solution_str: str = "",
    ground_truth: str = "",
    extra_info: Any = None,
    *,
    partial_credit: float = 0.0,
    **options: Any,
) -> Any:
    """verl's signature, with `LeanOptions` as keywords. It gives a float, or for a batch, a list."""
    for name in options.keys() - LeanOptions.model_fields.keys():
        # verl adds keywords of its own, so only one that resembles ours is a mistake.
        if meant := get_close_matches(name, [*LeanOptions.model_fields, "partial_credit"], 1, 0.75):
            raise LeansieveError(f"no option `{name}`; did you mean `{meant[0]}`?")
    known = {name: value for name, value in options.items() if name in LeanOptions.model_fields}
    reward = make_lean_reward(LeanOptions(**known), partial_credit=partial_credit)
    if "solution_strs" not in options:
        statement = _statement_in(ground_truth, extra_info)
        return reward(completions=[solution_str], statement=[statement])[0]
    statements = list(map(_statement_in, options["ground_truths"], options["extra_infos"]))
    return reward(completions=list(options["solution_strs"]), statement=statements)


def _statement_in(ground_truth: Any, extra_info: Any) -> str:
    """Kimina-Prover-RL's data has a fixed sentence as its `ground_truth`."""
    if isinstance(ground_truth, str) and any(goal.proof for goal in goals_of(ground_truth)):
        return ground_truth
    extras = extra_info or {}
    given = {name: extras[name] for name in STATEMENT_COLUMNS if extras.get(name)}
    return with_our_fields("extra_info", given).get("statement") or ""


@cache
def _checker(options: LeanOptions, process: int) -> Checker:
    """Started on first use, once in each process, so that a reward can be pickled or forked."""
    return Checker(options)


class _LeanReward:
    __name__ = "lean_reward"

    def __init__(self, options: LeanOptions, partial_credit: float) -> None:
        self._options, self._partial_credit = options, partial_credit

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
    ) -> list[float]:
        attempts = attempts_in(prompts, completions, columns, closed_only=False)
        if not all(row["statement"] for row in attempts):
            raise LeansieveError(
                "the data set needs a `statement` or `formal_statement` in every row; without it, "
                "a proof of anything would be paid"
            )
        with _starting:
            checker = _checker(self._options, os.getpid())
        rows = checker.check(attempts)
        _report_failures(rows, checker)
        progress = progress_of(rows, checker) if self._partial_credit else [0.0] * len(rows)
        return [
            1.0 if row["valid"] else self._partial_credit * share
            for row, share in zip(rows, progress, strict=True)
        ]


def _report_failures(rows: list[Json], checker: Checker) -> None:
    """One file that crashes Lean, or one bad statement, must not end a long run."""
    failed = []
    for row in cast(list[Row], rows):
        _broken_statements.add(row)
        if row["outcome"] in ("crash", "environment") and not has_broken_statement(row):
            failed.append(row)
    if report := _broken_statements.report():
        warnings.warn(f"{report} Until then, their rewards are 0.", stacklevel=3)
    if not failed:
        return
    imports = imports_of(failed[0]["statement"])
    (probe,) = checker.check([f"{imports}\nexample : True := trivial"])
    if not probe["valid"]:
        raise LeansieveError(f"Lean cannot check these statements: {first_line(probe['error'])}")
    cause = f"{failed[0]['outcome']}: {first_line(failed[0]['error'])}"
    warnings.warn(
        f"{len(failed)} completions got no verdict, and a reward of 0 ({cause})", stacklevel=3
    )
