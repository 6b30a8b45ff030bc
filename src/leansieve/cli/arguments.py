"""Arguments that several commands take."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leansieve.model.config import Precision
from leansieve.system import LeansieveError

Rows = Annotated[
    Path, Argument(metavar="IN", help="JSON Lines, JSON, CSV, Parquet, a .lean file or a folder.")
]
Out = Annotated[Path, Option(help="The JSON Lines file to write.")]
Model = Annotated[Path, Option(help="A shipped folder.")]
RecipeFile = Annotated[str | None, Option(help="A TOML file.  [default: the default recipe]")]
Workdir = Annotated[Path, Option(help="Where data/, ck/ and ship/ go.")]
Project = Annotated[Path | None, Option(help="A built Lake project, in place of the recipe's.")]
PrecisionFlag = Annotated[Precision | None, Option(help="Overrides the shipped folder's.")]
NoCache = Annotated[bool, Option("--no-cache", help="Use no stored verdict.")]
Field = Annotated[
    list[str] | None,
    Option(metavar="NAME=COLUMN", help="Read our field NAME from COLUMN; may be repeated."),
]
Shard = Annotated[str, Option(metavar="I/N", help="Only part I of N, from 0.")]


def listed_counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items())) or "none"


def parsed_shard(shard: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"(\d+)/(\d+)", shard)):
        raise LeansieveError(f"--shard {shard}: give I/N, as in 0/4")
    return int(parts[1]), int(parts[2])


def parsed_fields(given: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in given or ()]
    for name, equals, column in pairs:
        if not (name and column):
            raise LeansieveError(
                f"--field {name}{equals}{column}: give NAME=COLUMN, as in lean=output"
            )
    return {name: column for name, _, column in pairs}
