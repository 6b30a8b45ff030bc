"""What release 9522d2c stored still opens. The hashes here were printed by that release."""

import json
import sqlite3
from contextlib import closing

from support import BAD, read_rows, write_rows, write_text

from leansieve import LeanOptions, label
from leansieve.lean.toolchain import find_toolchain
from leansieve.pipeline.stages import STAGES
from leansieve.pipeline.workspace import SAVED_RECIPE, open_workspace
from leansieve.recipes import load_recipe
from leansieve.system.storage import digest

WORKER = "9cb87edf7301b8e6fea52568bec13922c29b52284ba40ea367e0a93a6d130000"
DEFAULT_STAGES = {
    "download": "028ffd5828f2",
    "generate": "2a19830b81e1",
    "mutate": "d8d26d1e261b",
    "label": "b988db130d09",
    "decontam": "1d8fc6ceb1f9",
    "dataset": "0e2d889ea85e",
    "train": "2f0a21747a4e",
    "evaluate": "1d8fc6ceb1f9",
    "ship": "3ce1d761f832",
}


def test_a_verdict_store(tmp_path, monkeypatch):
    lean = find_toolchain()
    identity = digest("worker", False, WORKER, (lean.commit, digest([])), lean.name)
    verdict = {"outcome": "error", "error": "stored", "error_line": 2, "parses": True}
    verdict |= {"seconds": 1.5, "toolchain": lean.name, "backend": "worker", "checks": ["errors"]}
    with closing(sqlite3.connect(tmp_path / "verdicts-1.sqlite")) as store, store:
        store.execute(
            "CREATE TABLE verdicts"
            " (key TEXT PRIMARY KEY, verdict TEXT, timeout REAL, memory_mb INTEGER)"
        )
        entry = digest(identity, BAD, None, True), json.dumps(verdict), 60, 4096
        store.execute("INSERT INTO verdicts VALUES (?, ?, ?, ?)", entry)
    monkeypatch.setattr("leansieve.lean.labelling.cache_folder", lambda: tmp_path)
    path = write_rows(tmp_path / "rows.jsonl", [{"lean": BAD}])
    assert label(path, path, LeanOptions(workers=1)).reused == 1
    assert read_rows(path)[0].items() >= verdict.items()


def test_a_default_work_folder_that_has_begun_to_train_keeps_its_stages(tmp_path):
    def saved(recipe):
        write_text(tmp_path / SAVED_RECIPE, recipe.model_dump_json())
        return open_workspace(tmp_path, None).recipe

    first = load_recipe(first_default=True)
    assert saved(first) == load_recipe() != first
    (tmp_path / "ck" / "main-0" / "checkpoint-100").mkdir(parents=True)
    recipe = saved(first)
    hashes = {name: digest(STAGES[name].settings(recipe))[:12] for name in DEFAULT_STAGES}
    assert hashes == DEFAULT_STAGES and saved(load_recipe()) == load_recipe()
