import gc
import json
import shutil
import sys

import hypothesis
import pytest
from support import COMMAND, TINY_RECIPE, cli, read_json, serving, write_text

import leansieve

hypothesis.settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a fixture go to one process, so that it is made once."""
    for item in items:
        needs_model = "tiny_run" in item.fixturenames or "model" in item.fixturenames
        if needs_model:
            item.add_marker("heavy")
        item.add_marker(pytest.mark.xdist_group("model" if needs_model else item.path.stem))


@pytest.fixture(scope="module", autouse=True)
def no_workers_of_rewards_are_left():
    """A reward keeps its workers for as long as the process lives, and other tests count workers."""
    yield
    if rewards := sys.modules.get("leansieve.rl.shared_checker"):
        rewards._checkers.clear()
        gc.collect()


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """The whole pipeline on real Lean and the first layers of the real base model."""
    work = tmp_path_factory.mktemp("tiny run")
    done = cli("run", "--recipe", write_text(work / "tiny.toml", TINY_RECIPE), "--workdir", work)
    assert done.returncode == 0, done.stderr
    write_text(work / "output.txt", done.stdout)
    return work


@pytest.fixture(scope="session")
def shipped(tiny_run):
    return tiny_run / "ship"


@pytest.fixture(scope="session")
def uncalibrated(shipped, tmp_path_factory):
    """So small a model may be calibrated to a constant, under which any two scores would agree."""
    copy = shutil.copytree(shipped, tmp_path_factory.mktemp("raw") / "ship")
    config = read_json(copy / "inference_config.json") | {"calibration": {}}
    write_text(copy / "inference_config.json", json.dumps(config))
    return copy


@pytest.fixture(scope="session")
def scorer(uncalibrated):
    return leansieve.load_scorer(uncalibrated, "fp32")


@pytest.fixture(scope="session")
def server(uncalibrated):
    with serving([*COMMAND, "serve", "--model", uncalibrated, "--precision", "fp32"]) as (url, _):
        yield url
