"""The commands that get verdicts from Lean."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import leansieve
from leansieve.cli.arguments import (
    Field,
    NoCache,
    Out,
    Rows,
    Shard,
    listed_counts,
    parsed_fields,
    parsed_shard,
)
from leansieve.cli.flags import Command, with_lean_options
from leansieve.lean.options import LeanOptions
from leansieve.system import first_line, note, say

_LONGEST_REQUEST_SECONDS = 600


def _labelling(job: Literal["label", "migrate"], meaning: str) -> Command:
    def command(
        source: Rows,
        out: Out,
        options: LeanOptions,
        no_cache: NoCache = False,
        shard: Shard = "0/1",
        field: Field = None,
    ) -> None:
        summary = getattr(leansieve, job)(
            source,
            out,
            options,
            cache=not no_cache,
            shard=parsed_shard(shard),
            fields=parsed_fields(field),
        )
        say(f"Wrote {out}: {listed_counts(summary.outcomes)}; {summary.reused} were already stored")
        if job == "migrate":
            say(f"{summary.migrated} of the valid rows were rewritten; `renamed` in each says how")
        if summary.environment_error:
            cause = first_line(summary.environment_error)
            note(f"Warning: some rows could not be checked ({cause}). Is --project needed?")

    command.__name__, command.__doc__ = job, meaning
    return with_lean_options(command)


label = _labelling("label", "Get Lean's verdict on every row.")
migrate = _labelling("migrate", "Label rows, after carrying old proofs over to this Mathlib.")


@with_lean_options
def sieve(
    source: Rows,
    out: Out,
    options: LeanOptions,
    model: Annotated[str | None, Option(help="A shipped folder or a server's URL.")] = None,
    budget: Annotated[float | None, Option(help="Seconds of Lean, over all workers.")] = None,
    recall: Annotated[
        float | None, Option(help="Stop at this estimated share of the provable theorems.")
    ] = None,
    proofs: Annotated[int, Option(help="Distinct proofs to confirm for each theorem.")] = 1,
    replay: Annotated[bool, Option("--replay", help="Take verdicts and times from IN.")] = False,
    repair: Annotated[bool, Option("--repair", help="Then mend what is unconfirmed.")] = False,
    labels: Annotated[
        Path | None, Option(help="Write the checked attempts here, as `label` would.")
    ] = None,
    no_cache: NoCache = False,
    field: Field = None,
) -> None:
    """Confirm as many theorems as a budget of Lean time allows."""
    summary = leansieve.run_sieve(
        source,
        out,
        options,
        model=model,
        budget=budget,
        recall=recall,
        proofs=proofs,
        replay=replay,
        repair=repair,
        labels=labels,
        cache=not no_cache,
        fields=parsed_fields(field),
    )
    say(str(summary))


@with_lean_options
def serve_lean(
    options: LeanOptions,
    host: Annotated[str, Option(envvar="HOST")] = "127.0.0.1",
    port: Annotated[int, Option(envvar="PORT")] = 8000,
    queue_depth: Annotated[int, Option(min=1, help="Snippets in hand before 429.")] = 8192,
    first_error: Annotated[
        bool, Option("--first-error", help="Leave out the messages before it.")
    ] = False,
) -> None:
    """Serve Lean's audited verdicts over Kimina Lean Server's protocol."""
    from leansieve.lean.service.app import serve_lean as start

    if "timeout" not in options.model_fields_set:
        options = options.model_copy(update={"timeout": _LONGEST_REQUEST_SECONDS})
    start(options, host, port, queue_depth, first_error)
