"""The commands for people who train provers."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import leansieve
from leansieve.cli.arguments import Field, Out, Rows, listed_counts, parsed_fields
from leansieve.cli.flags import with_lean_options, with_prover_settings
from leansieve.lean.options import LeanOptions
from leansieve.system import say


@with_lean_options
def screen(
    source: Rows,
    out: Out,
    options: LeanOptions,
    seconds: Annotated[float, Option(help="Of Lean, for each statement.")] = 2,
    field: Field = None,
) -> None:
    """Find the statements that are broken, false, vacuous, trivial or duplicates."""
    statuses = leansieve.screen(source, out, options, seconds=seconds, fields=parsed_fields(field))
    say(f"Wrote {out}: {listed_counts(statuses)}")


@with_lean_options
@with_prover_settings
def sample(
    source: Rows,
    out: Out,
    prover: Annotated[str, Option(help="The model's name at --prover-url, or else a local model.")],
    options: LeanOptions,
    settings: dict[str, Any],
    corrections: Annotated[
        int, Option(min=0, help="Rounds in which a failure gets its error back.")
    ] = 0,
    field: Field = None,
) -> None:
    """Draw a prover's attempts, check them meanwhile, and report pass@k."""
    from leansieve.rl.summary import in_brief

    fields = parsed_fields(field)
    summary = leansieve.sample(
        source, out, prover, options, corrections=corrections, fields=fields, **settings
    )
    say(f"{in_brief(summary)}\nWrote {out}")


def summarize(
    source: Annotated[
        list[Path], Argument(metavar="LABELLED...", help="Several runs are compared.")
    ],
    out: Annotated[Path, Option(help="The folder for summary.json and summary.html.")],
    field: Field = None,
) -> None:
    """Report pass@k, failures and Lean time of labelled rows."""
    from leansieve.rl.summary import in_brief

    summary = leansieve.summarize(source, out, fields=parsed_fields(field))
    say(f"{in_brief(summary)}\nWrote {out / 'summary.html'}")


@with_lean_options
def export(
    source: Rows,
    out: Out,
    kind: Annotated[Literal["sft", "preference"], Option("--as", help="For which trainer.")],
    options: LeanOptions,
    per_problem: Annotated[
        int | None, Option(help="At most this many proofs, the shortest.")
    ] = None,
    min_pass_rate: Annotated[float, Option(help="Leave out harder problems.")] = 0,
    max_pass_rate: Annotated[float, Option(help="Leave out easier problems.")] = 1,
    chat: Annotated[bool, Option("--chat", help="Write chat turns, not plain text.")] = False,
    prune: Annotated[
        bool, Option("--prune", help="Drop tactics that do nothing; runs Lean.")
    ] = False,
    flag_vacuous: Annotated[
        bool, Option("--flag-vacuous", help="Mark contradictory hypotheses; runs Lean.")
    ] = False,
    field: Field = None,
) -> None:
    """Write labelled rows as training data for a prover."""
    count = leansieve.export(
        source, out, kind, options, per_problem=per_problem, pass_rates=(min_pass_rate, max_pass_rate),
        chat=chat, prune=prune, flag_vacuous=flag_vacuous, fields=parsed_fields(field),
    )  # fmt: skip
    say(f"Wrote {count} rows to {out}")
