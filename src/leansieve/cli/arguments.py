"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leansieve.model.config import Precision

Rows = Annotated[
    Path, Argument(metavar="IN", help="JSON Lines, JSON, Parquet, a .lean file or a folder.")
]
Out = Annotated[Path, Option(help="The JSON Lines file to write.")]
Model = Annotated[Path, Option(help="A shipped folder.")]
RecipeFile = Annotated[str | None, Option(help="A TOML file.  [default: the default recipe]")]
Workdir = Annotated[Path, Option(help="Where data/, ck/ and ship/ go.")]
PrecisionFlag = Annotated[Precision | None, Option(help="Overrides the shipped folder's.")]
