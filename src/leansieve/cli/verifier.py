"""The commands that use a shipped verifier."""

from pathlib import Path
from typing import Annotated

from typer import Option

import leansieve
from leansieve.cli.arguments import (
    Field,
    Model,
    Out,
    PrecisionFlag,
    Rows,
    Shard,
    parsed_fields,
    parsed_shard,
)
from leansieve.serve.limits import DEFAULT_QUEUE_DEPTH
from leansieve.system import say


def score(
    source: Rows,
    model: Model,
    out: Out,
    precision: PrecisionFlag = None,
    shard: Shard = "0/1",
    field: Field = None,
) -> None:
    """Predict Lean's verdict on every row."""
    count = leansieve.score(
        source,
        model,
        out,
        precision=precision,
        shard=parsed_shard(shard),
        fields=parsed_fields(field),
    )
    say(f"Wrote {count} rows to {out}")


def evaluate(
    source: Rows,
    model: Model,
    out: Annotated[Path, Option(help="The folder for report.json and report.html.")],
    precision: PrecisionFlag = None,
    field: Field = None,
) -> None:
    """Measure a model on labelled rows, beside baselines."""
    from leansieve.evaluation.report import headline, summary_table

    report = leansieve.evaluate(
        source, model, out, precision=precision, fields=parsed_fields(field)
    )
    say("\n".join([report["answer"]["verdict"], *report["answer"]["reasons"], ""]))
    say(f"{summary_table(source.name, headline(report))}\nWrote {out / 'report.html'}")


def calibrate(
    source: Rows,
    model: Model,
    out: Annotated[Path, Option(help="The new shipped folder.")],
    threshold: Annotated[float | None, Option(help="Fix it, rather than choose it.")] = None,
    adapt: Annotated[
        bool, Option("--adapt", help="Also learn what marks this prover's valid attempts.")
    ] = False,
    field: Field = None,
) -> None:
    """Refit probabilities and threshold on your own labelled rows."""
    calibration = leansieve.calibrate(
        source, model, out, threshold=threshold, adapt=adapt, fields=parsed_fields(field)
    )
    say(f"Wrote {out}, with the threshold {calibration.threshold:.3f}")


def serve(
    model: Model,
    host: Annotated[str, Option(envvar="HOST")] = "127.0.0.1",
    port: Annotated[int, Option(envvar="PORT")] = 8000,
    precision: PrecisionFlag = None,
    queue_depth: Annotated[int, Option(help="Texts in hand before 503.")] = DEFAULT_QUEUE_DEPTH,
) -> None:
    """Serve a shipped folder over HTTP."""
    from leansieve.serve.main import serve as start

    start(model, host, port, precision, queue_depth)
