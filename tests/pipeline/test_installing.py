"""Away from the checkout. These download packages, so they are slow."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import httpx
import pytest
from support import GOOD, ROOT, TINY_RECIPE, read_rows, serving, write_rows, write_text

pytestmark = pytest.mark.slow
SCRIPTS = "Scripts" if os.name == "nt" else "bin"


def environment_with(folder, *requirements):
    venv.create(folder, with_pip=True)
    pip = [folder / SCRIPTS / "python", "-m", "pip", "install", "-q", "--no-compile"]
    subprocess.run([*pip, *requirements], check=True)
    return folder / SCRIPTS


def test_ship_serves_elsewhere_with_only_its_requirements(shipped, tmp_path):
    copy = shutil.copytree(shipped, tmp_path / "a copy")
    scripts = environment_with(tmp_path / "env", "-r", copy / "requirements.txt")
    assert subprocess.run([scripts / "python", "-c", "import leansieve"]).returncode == 1
    env = {
        "PYTHON": str(scripts / "python"),
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "hf"),
    }
    with serving(["bash", copy / "serve.sh"], env, tmp_path) as (url, _):
        assert 0 < httpx.post(f"{url}/predict", json={"lean": GOOD}).json()["p_valid"] < 1


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_runs_and_scores(tmp_path, way):
    package = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path / "dist", ROOT], check=True)
        (package,) = (tmp_path / "dist").glob("*.whl")
    scripts = environment_with(tmp_path / "env", "--no-deps", package)
    # The dependencies are borrowed; the checkout's own .pth file is not read from here.
    (installed,) = (tmp_path / "env").rglob("site-packages")
    write_text(installed / "borrowed.pth", sysconfig.get_path("purelib"))
    write_text(tmp_path / "tiny.toml", TINY_RECIPE)
    write_rows(tmp_path / "in.jsonl", [{"lean": GOOD}])
    for command in (
        ["python", "-c", "import leansieve, sys; assert leansieve.__file__.startswith(sys.prefix)"],
        ["leansieve", "run", "--recipe", "tiny.toml", "--workdir", "work"],
        ["leansieve", "score", "in.jsonl", "--model", "work/ship", "--out", "out.jsonl"],
    ):
        subprocess.run([scripts / command[0], *command[1:]], cwd=tmp_path, check=True)
    assert 0 < read_rows(tmp_path / "out.jsonl")[0]["p_valid"] < 1
