"""The weaker back ends, and the cluster."""

import os
import sys
import threading
import time
from contextlib import closing
from itertools import takewhile

import pytest
from stand_in_repl import reply
from support import BAD, DATA, GOOD, ROOT, fake_service, read_rows, write_rows, write_text

from leansieve import LeanOptions, LeansieveError, label
from leansieve.lean.backends.repl import ReplChecker
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.processes import confinement
from leansieve.lean.verdict import Attempt
from leansieve.sources.builtin import builtin_rows

pytestmark = pytest.mark.heavy

COMMENTED = "\n-- Mine.\n/- import Nothing -/ import Init\n\n"
OUTCOMES = {
    GOOD: "valid",
    "import Init\nnamespace A\nprivate " + GOOD + "end A\n": "valid",
    BAD: "error",
    COMMENTED + GOOD: "valid",
    COMMENTED + BAD: "error",
    "example : 1 = 2 := sorry": "sorry",
    GOOD + "#exit\n" + BAD: "unchecked",
    "theorem t : 5 < 9 := by native_decide": "axiom",
    "import Nowhere\n" + GOOD: "environment",
}


def kimina(path, body, _):
    assert path == "/api/check"
    (snippet,) = body["snippets"]
    # As the server does: only the lines at the very top are imports, and the rest is a command.
    lines = snippet["code"].splitlines()
    header = list(takewhile(lambda line: not line.strip() or line.startswith("import "), lines))
    barrier = "\nuniverse no_import_may_follow\n"
    response = reply(
        find_toolchain().lean, " ".join(header) + barrier + "\n".join(lines[len(header) :])
    )
    for message in response.get("messages", ()):
        message["pos"]["line"] += len(header) * (message["pos"]["line"] > 2) - 2
    del response["env"]  # As in its Docker image.
    result = {"response": response}
    return 200, {"results": [{"id": snippet["id"], "time": 0.1, **result}]}


@pytest.fixture(params=["process", "repl", "kimina"])
def options(request, tmp_path, monkeypatch):
    if request.param == "kimina":
        with fake_service(kimina) as url:
            yield LeanOptions(backend="kimina", kimina_url=url, workers=1)
    elif request.param == "repl":
        script = write_text(
            tmp_path / "repl",
            f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(ROOT / 'tests')!r})\n"
            f"import stand_in_repl\nstand_in_repl.main({str(find_toolchain().lean)!r})\n",
        )
        script.chmod(0o755)
        binary = os.environ.get("LEANSIEVE_TEST_REPL", script)
        python = (sys.prefix, sys.base_prefix, str(ROOT / "tests"))
        monkeypatch.setattr(confinement, "_SYSTEM_FILES", confinement._SYSTEM_FILES + python)
        yield LeanOptions(backend="repl", repl=binary, workers=1, own_code=True)
    else:
        yield LeanOptions(backend="process", workers=1, own_code=True)


def test_outcomes_and_recorded_checks(options):
    with closing(open_pool(options)) as pool:
        verdicts = {lean: pool.check(Attempt(lean), 60) for lean in OUTCOMES}
    assert {lean: verdict.outcome for lean, verdict in verdicts.items()} == OUTCOMES
    assert (verdicts[BAD].error_line, verdicts[COMMENTED + BAD].error_line) == (2, 6)
    good = verdicts[GOOD]
    assert (good.backend, good.toolchain) == (options.backend, find_toolchain().name)
    assert "kernel" not in good.checks


@pytest.mark.parametrize("options", ["repl"], indirect=True)
def test_the_repl_leaves_a_file_near_its_limit_to_plain_lean(options, monkeypatch):
    near = read_rows(DATA / "limits.jsonl")[0]
    with closing(open_pool(options)) as pool:
        monkeypatch.setattr(ReplChecker, "_run_in_repl", lambda *_: [])
        assert pool.check(Attempt.of(near), 60).valid


@pytest.mark.slow
def test_no_tricky_file_gets_past_a_weaker_back_end(options):
    cases = [
        case
        for case in read_rows(DATA / "labels.jsonl") + read_rows(DATA / "statements.jsonl")
        if not case["valid"]
    ]
    with closing(open_pool(options)) as pool:
        assert [case["id"] for case in cases if pool.check(Attempt.of(case), 60).valid] == []


def test_kiminas_failures_are_no_labels(monkeypatch):
    monkeypatch.setenv("LEAN_SERVER_API_KEY", "key")
    script = []

    def answer(path, body, headers):
        if headers["Authorization"] != "Bearer key":
            return 401, {}
        return script.pop(0) if script else kimina(path, body, headers)

    def result(**fields):
        return 200, {"results": [{"id": "attempt", "time": 1, **fields}]}

    with fake_service(answer) as url:
        options = LeanOptions(backend="kimina", kimina_url=url, workers=1)
        with closing(open_pool(options)) as pool:
            for replies, outcome in [
                ([result(error="Lean REPL command timed out in 1 seconds")], "timeout"),
                ([result(error="Lean REPL header command timed out in 1 seconds")], "crash"),
                ([result(response={"message": "Unknown environment."})], "crash"),
                ([(500, {}), (500, {})], "crash"),
                ([(429, {})], "valid"),
            ]:
                script += replies
                assert pool.check(Attempt(GOOD), 1).outcome == outcome
        monkeypatch.setenv("LEAN_SERVER_API_KEY", "wrong")
        with pytest.raises(LeansieveError, match="key is refused"):
            open_pool(options)


@pytest.mark.slow
def test_a_ray_cluster_that_loses_a_node(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps Ray on loopback.
    from ray.cluster_utils import Cluster

    from leansieve.lean.pool.cluster import RayPool

    rows = [row for row in builtin_rows(1, 0) if row["family"] < "n"]
    source = write_rows(tmp_path / "in.jsonl", rows)
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 10**8}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        doomed = cluster.add_node(**node)
        check, started, killed = RayPool.check, [], threading.Event()

        def check_and_kill(pool, attempt, *limits):
            started.append(attempt)
            if len(started) == len(rows) // 2:
                time.sleep(3)  # Until both nodes are surely at work.
                cluster.remove_node(doomed, allow_graceful=False)
                killed.set()
            return check(pool, attempt, *limits)

        monkeypatch.setattr(RayPool, "check", check_and_kill)
        label(source, tmp_path / "ray.jsonl", LeanOptions(ray=cluster.address), cache=False)
        assert killed.is_set()
    finally:
        cluster.shutdown()
    label(source, tmp_path / "local.jsonl", cache=False)
    verdicts = [
        [(row["id"], row["outcome"]) for row in read_rows(tmp_path / name)]
        for name in ("ray.jsonl", "local.jsonl")
    ]
    assert verdicts[0] == verdicts[1] and len(verdicts[0]) == len(rows)
