"""Attempts are programs."""

import signal
import subprocess
import sys
from contextlib import closing, suppress
from types import SimpleNamespace

import psutil
import pytest
from support import COMMAND, DATA, GOOD, is_gone, read_rows, wait_until, workers, write_rows

from leansieve import LeanOptions
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.processes import warm
from leansieve.lean.verdict import Attempt

pytestmark = pytest.mark.heavy

RUNAWAYS = read_rows(DATA / "runaway.jsonl")


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROVER_KEY", "secret")
    with closing(open_pool(LeanOptions(workers=1, memory_mb=2500))) as pool:
        yield pool


@pytest.mark.parametrize("case", RUNAWAYS, ids=lambda case: case["id"])
def test_runaways_end_and_spoil_nothing(pool, case, tmp_path):
    # A busy machine needs long to fill the memory cap.
    limit = {"hang": 2, "memory": 120}.get(case["kind"], 10)
    assert pool.check(Attempt.of(case), limit).outcome in case["outcomes"]
    assert pool.check(Attempt(GOOD), 60).valid
    assert not list(tmp_path.iterdir())


def test_workers_see_no_secrets(pool):
    peek = '#eval (do throw (IO.userError s!"key: {← IO.getEnv "PROVER_KEY"}") : IO Unit)'
    assert pool.check(Attempt(peek), 60).error == "key: none"


def test_dead_and_grown_workers_are_replaced(pool, monkeypatch):
    pool.check(Attempt(GOOD), 60)
    (first,) = workers()
    first.kill()
    wait_until(lambda: is_gone(first))
    monkeypatch.setattr(warm, "_MAX_GROWTH_MB", -1000)
    pool.check(Attempt(GOOD), 60)
    assert pool.check(Attempt(GOOD), 60).valid
    (second,) = workers()
    assert pool.check(Attempt(GOOD), 60).valid
    assert is_gone(second) and len(workers()) == 1


def test_a_worker_is_replaced_for_leaks_but_not_for_caches():
    def start(_):
        process = SimpleNamespace(size=100, is_alive=lambda: True, close=lambda: None)
        process.memory_mb = lambda: process.size
        return process

    processes = warm.WarmProcesses(start, 4096)
    first = processes.for_file(GOOD)
    first.size += 300
    for _ in range(2):
        assert processes.for_file(GOOD) is first
        first.size += 40
        processes.count_leak(GOOD)
    assert processes.for_file(GOOD) is not first


def is_at_work(process):
    with suppress(psutil.Error):
        return process.cpu_times().user > 1.5


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("name", "backend"),
    [("SIGINT", "worker"), ("SIGTERM", "worker"), ("SIGKILL", "worker"), ("SIGHUP", "process")],
)
def test_no_orphan_is_left(tmp_path, name, backend):
    source = write_rows(tmp_path / "in.jsonl", [{"lean": RUNAWAYS[0]["lean"]}])
    process = subprocess.Popen(
        [
            *COMMAND,
            "label",
            source,
            "--out",
            tmp_path / "out.jsonl",
            "--no-cache",
            "--backend",
            backend,
        ],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: [
            signal.signal(sent, signal.SIG_DFL) for sent in (signal.SIGINT, signal.SIGHUP)
        ],
    )
    wait_until(lambda: any(map(is_at_work, workers(process.pid))))
    started = workers(process.pid)
    process.send_signal(getattr(signal, name))
    assert b"Traceback" not in process.communicate(timeout=30)[1]
    wait_until(lambda: all(map(is_gone, started)), 30)
    assert not (tmp_path / "out.jsonl").exists()
