"""The commands that search for proofs."""

from pathlib import Path
from typing import Annotated

from typer import Option

import leansieve
from leansieve.cli.arguments import Field, Out, Rows, parsed_fields
from leansieve.cli.flags import with_lean_options, with_search_options
from leansieve.lean.options import LeanOptions
from leansieve.recipes.searching import SearchOptions
from leansieve.system import LeansieveError, note, say


@with_lean_options
@with_search_options
def prove(
    source: Rows,
    options: LeanOptions,
    search: SearchOptions,
    out: Annotated[Path | None, Option(help="The JSON Lines file to write.")] = None,
    attempts: Annotated[Path | None, Option(help="Also write labelled attempts here.")] = None,
    goals: Annotated[Path | None, Option(help="Also write rows for a value model here.")] = None,
    trees: Annotated[Path | None, Option(help="A folder for a page of each search.")] = None,
    interactive: Annotated[bool, Option("--interactive", help="Prove one by hand.")] = False,
    theorem: Annotated[str | None, Option(help="Which one.  [default: the first]")] = None,
    field: Field = None,
) -> None:
    """Search for a proof of every statement."""
    if interactive:
        from leansieve.cli.interactive import interact

        if attempts or goals or trees:
            raise LeansieveError("--attempts, --goals and --trees do not go with --interactive")
        interact(source, theorem, out, options, search, parsed_fields(field))
    elif out is None or theorem:
        raise LeansieveError("--theorem goes with --interactive" if out else "give --out")
    else:
        found = leansieve.prove(
            source,
            out,
            options,
            search=search,
            attempts=attempts,
            goals=goals,
            trees=trees,
            fields=parsed_fields(field),
        )
        say(f"Wrote {out}: proved {found.proved} of {found.theorems} in {found.lean_calls} calls")


@with_lean_options
@with_search_options
def repair(
    source: Rows,
    out: Out,
    options: LeanOptions,
    search: SearchOptions,
    subgoals: Annotated[Path | None, Option(help="Write the goals that stay open here.")] = None,
    field: Field = None,
) -> None:
    """Mend the failed attempts on theorems that have no valid one."""
    fields = parsed_fields(field)
    found = leansieve.repair(source, out, options, search=search, subgoals=subgoals, fields=fields)
    say(
        f"Wrote {out}: of {found.theorems} theorems, the prover proved {found.own} itself, and "
        f"{found.repaired} more were repaired. {found.subgoals} subgoals stay open."
    )
    if found.unstated:
        note(
            f"Warning: the claims of {found.unstated} theorems do not compile. Is --project needed?"
        )


def index(
    source: Rows,
    out: Annotated[Path, Option(help="The index file to write.")],
    field: Field = None,
) -> None:
    """Gather the valid rows' proofs, for `prove` and `repair` to borrow steps from."""
    say(f"Wrote {leansieve.build_index(source, out, fields=parsed_fields(field))} proofs to {out}")
