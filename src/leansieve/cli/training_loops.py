"""The commands for people who train provers: `serve-lean`, `summarize` and `export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import leansieve
from leansieve.cli.arguments import Field, Out, Rows, parsed_fields
from leansieve.cli.lean_options import with_lean_options
from leansieve.lean.options import LeanOptions
from leansieve.system import say

_LONGEST_REQUEST_SECONDS = 600


@with_lean_options
def serve_lean(
    options: LeanOptions,
    host: Annotated[str, Option(envvar="HOST")] = "127.0.0.1",
    port: Annotated[int, Option(envvar="PORT")] = 8000,
    queue_depth: Annotated[int, Option(min=1, help="Snippets in hand before 429.")] = 8192,
    first_error: Annotated[
        bool, Option("--first-error", help="Stop there, which is faster.")
    ] = False,
) -> None:
    """Serve Lean's audited verdicts over Kimina Lean Server's protocol."""
    from leansieve.lean.service.app import serve_lean as start

    defaults = {"timeout": _LONGEST_REQUEST_SECONDS, "all_messages": not first_error}
    options = options.model_copy(
        update={k: v for k, v in defaults.items() if k not in options.model_fields_set}
    )
    start(options, host, port, queue_depth)


def summarize(
    source: Rows,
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
