"""The list of commands. Each parses its arguments, calls the Python API and prints the result."""

from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperGroup

import leansieve
from leansieve.cli import checking, provers, searching, training, verifier
from leansieve.system import say

_JOBS: dict[str, list[Any]] = {
    "Check with Lean": [checking.label, checking.migrate, checking.sieve, checking.serve_lean],
    "Train a prover": [
        provers.screen,
        provers.sample,
        provers.summarize,
        provers.export,
        training.decontam,
    ],
    "Find proofs": [searching.prove, searching.repair, searching.index],
    "Train a verifier": [training.run, training.prepare, training.doctor, training.loop],
    "Use a verifier": [verifier.score, verifier.serve, verifier.evaluate, verifier.calibrate],
}


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, commands in _JOBS.items():
            with formatter.section(job):
                formatter.write_dl([
                    (f"{command.__name__.replace('_', '-'):10}", command.__doc__) for command in commands
                ])  # fmt: skip


app = Typer(
    cls=_ByJob,
    help="Predict whether Lean 4 will accept a proof, and spend Lean's time where it pays.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


for _commands in _JOBS.values():
    for _command in _commands:
        app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        say(leansieve.__version__)
        raise Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    pass
