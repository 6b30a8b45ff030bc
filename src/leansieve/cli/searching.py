"""The commands `prove` and `loop`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import ValidationError
from typer import Option

import leansieve
from leansieve.cli.arguments import Field, Project, RecipeFile, Rows, Workdir, parsed_fields
from leansieve.cli.lean_options import with_lean_options
from leansieve.lean.options import LeanOptions
from leansieve.recipes.searching import SearchOptions
from leansieve.system import LeansieveError, describe, say

_DEFAULT = SearchOptions()


@with_lean_options
def prove(
    source: Rows,
    options: LeanOptions,
    out: Annotated[Path | None, Option(help="The JSON Lines file to write.")] = None,
    seconds: Annotated[float, Option(help="For each theorem.")] = _DEFAULT.seconds,
    lean_calls: Annotated[int | None, Option(help="At most, for each theorem.")] = None,
    tactic_seconds: Annotated[float, Option(help="For one tactic.")] = _DEFAULT.tactic_seconds,
    method: Literal["mcts", "best-first"] = _DEFAULT.method,
    model: Annotated[Path | None, Option(help="A shipped verifier, to order steps.")] = None,
    value: Annotated[Path | None, Option(help="A shipped value model, to score goals.")] = None,
    policy: Annotated[
        list[str] | None, Option(help="A language model; repeat it to rotate.  [default: built in]")
    ] = None,
    policy_url: Annotated[str | None, Option(help="Its OpenAI-compatible endpoint.")] = None,
    policy_key_variable: Annotated[str | None, Option(help="The variable with its key.")] = None,
    policy_prompt: Literal["completion", "chat"] = _DEFAULT.policy_prompt,
    policy_samples: Annotated[int, Option(help="Replies at a time.")] = _DEFAULT.policy_samples,
    policy_max_tokens: Annotated[int, Option(help="In one reply.")] = _DEFAULT.policy_max_tokens,
    attempts: Annotated[Path | None, Option(help="Also write labelled attempts here.")] = None,
    goals: Annotated[Path | None, Option(help="Also write rows for a value model here.")] = None,
    trees: Annotated[Path | None, Option(help="A folder for a page of each search.")] = None,
    interactive: Annotated[bool, Option("--interactive", help="Prove one by hand.")] = False,
    theorem: Annotated[str | None, Option(help="Which one.  [default: the first]")] = None,
    field: Field = None,
) -> None:
    """Search for a proof of every statement."""
    given = locals() | {"policy": policy or ()}
    try:
        search = SearchOptions(**{name: given[name] for name in SearchOptions.model_fields})
    except ValidationError as error:
        raise LeansieveError(describe(error).replace("_", "-")) from None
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


def loop(
    recipe: RecipeFile = None,
    workdir: Workdir = Path(),
    rounds: Annotated[int, Option(help="In all, with those already run in WORKDIR.")] = 2,
    project: Project = None,
) -> None:
    """Run rounds of search, label, train and ship."""
    for finished in leansieve.run_loop(recipe, workdir, rounds=rounds, project=project):
        say(str(finished))
