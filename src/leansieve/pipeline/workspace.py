"""Where a run keeps its files. Stamps name no absolute path, so the folder can move."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leansieve.model.config import file_digest
from leansieve.recipes import Recipe
from leansieve.records import Row, rows_in
from leansieve.system import digest, read_versioned, write_json
from leansieve.system.storage import stated

STAMP_FORMAT = 2

SAVED_RECIPE = "data/recipe.json"
STAMPS = "data/stamps"
STATEMENTS = "data/statements.jsonl"
SCREENED = "data/screened.jsonl"
GIVEN = "data/given.jsonl"
REFERENCE = "data/reference.jsonl"
BENCHMARK = "data/benchmark.jsonl"
GENERATED = "data/generated.jsonl"
MUTANTS = "data/mutants.jsonl"
LABELLED = "data/labelled.jsonl"
SET_ASIDE = "data/set-aside.jsonl"
NAMES = "data/names.txt"
LEMMAS = "data/lemmas.tsv"
CLEAN = "data/clean.jsonl"
SPLITS = "data/splits"
BASELINES = "ck/baselines.json"
REPORTS = "ck/reports"
LOGS = "data/logs"
SHIP = "ship"

SPEED_SETTINGS = (
    "save_steps",
    "report_to",
    "gradient_checkpointing",
    "packed_attention",
    "fused_lora",
)
"""These change how training runs, but not what it learns."""

Stamp = dict[str, Any]
"""What a finished stage read, wrote and counted."""


def is_main_process() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) == 1 or os.environ.get("RANK", "0") == "0"


@dataclass(frozen=True)
class Workspace:
    root: Path
    recipe: Recipe

    def __truediv__(self, name: str) -> Path:
        return self.root / name

    def reference_rows(self) -> Iterator[Row]:
        """Accepted proofs that Lean does not check again."""
        return rows_in(self / REFERENCE) if self.recipe.has_reference else iter(())

    def _stamp_path(self, stage: str) -> Path:
        return self / STAMPS / f"{stage}.json"

    def stamp(self, stage: str) -> Stamp | None:
        path = self._stamp_path(stage)
        return read_versioned(path, STAMP_FORMAT) if path.is_file() else None

    def write_stamp(self, stage: str, fields: Stamp, outputs: list[Path]) -> None:
        files = {
            path.relative_to(self.root).as_posix(): {
                "sha256": file_digest(path),
                "bytes": path.stat().st_size,
                "modified": path.stat().st_mtime_ns,
            }
            for path in outputs
        }
        write_json(self._stamp_path(stage), {"format": STAMP_FORMAT, **fields, "outputs": files})

    def is_intact(self, stamp: Stamp) -> bool:
        def is_same(path: Path, file: Stamp) -> bool:
            if not path.is_file() or path.stat().st_size != file["bytes"]:
                return False
            untouched = path.stat().st_mtime_ns == file["modified"]
            return bool(untouched or file_digest(path) == file["sha256"])

        return all(is_same(self.root / name, file) for name, file in stamp["outputs"].items())

    def content(self, stage: str) -> str:
        """A hash of what a stage wrote."""
        outputs = (self.stamp(stage) or {}).get("outputs", {})
        return digest({name: file["sha256"] for name, file in outputs.items()})


def training_settings(recipe: Recipe) -> Any:
    """All that decides a member's weights, besides its own table and the data."""
    base = stated(recipe.base) | {"model": Path(recipe.base.model).name}
    weights = {name: source.weight for name, source in recipe.enabled_sources().items()}
    training = stated(recipe.training, *SPEED_SETTINGS)
    return recipe.seed, base, stated(recipe.encoding), training, weights
