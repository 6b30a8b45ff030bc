"""A label does not depend on the machine's load, or on the order of rows."""

import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager

import psutil
import pytest
from support import GOOD, built_project, workers

from leansieve import LeanOptions
from leansieve.lean.backends.identity import Identity, identity_of
from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.pool.store import VerdictStore
from leansieve.lean.verdict import Attempt, Verdict

pytestmark = pytest.mark.heavy


def busy(size):
    return Attempt(
        f"example : ∀ a < {size}, ∀ b < {size}, a * b ≤ {size * size} := by decide +kernel"
    )


@pytest.fixture(scope="module")
def pool():
    with closing(open_pool(LeanOptions(workers=1))) as pool:
        yield pool


@contextmanager
def busy_machine():
    """Each process has a session, since Linux shares the cores out among sessions."""
    spin = [sys.executable, "-c", "while True: pass"]
    processes = [subprocess.Popen(spin, start_new_session=True) for _ in range(4 * os.cpu_count())]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_busy_machine_causes_no_time_out(pool):
    quiet = pool.check(busy(60), 120)
    with busy_machine():
        assert pool.check(busy(60), 2 * quiet.seconds).outcome == quiet.outcome == "valid"
        starved = pool.check(busy(61), quiet.seconds / 3)
    assert (starved.outcome, starved.was_starved) == ("timeout", True)


def test_a_pause_causes_no_time_out(pool):
    limit = 2 * pool.check(busy(59), 120).seconds
    (worker,) = workers()
    worker.suspend()
    threading.Timer(limit + 1, worker.resume).start()
    verdict = pool.check(busy(58), limit)
    assert verdict.outcome == "valid" and verdict.seconds < limit


@pytest.mark.skipif(
    not psutil.LINUX, reason="only Linux tells a sleeping thread from a waiting one"
)
def test_sleeping_still_counts(pool):
    assert (
        pool.check(Attempt("example : True := by\n  sleep 3000\n  trivial"), 0.3).outcome
        == "timeout"
    )


def test_a_starved_time_out_is_not_stored(tmp_path):
    with closing(VerdictStore(tmp_path / "store", Identity("a"), 1, 1)) as store:
        for was_starved in (True, False):
            store.put(Attempt(GOOD), Verdict("timeout", was_starved=was_starved))
            assert (store.get(Attempt(GOOD)) is None) == was_starved


def test_the_first_search_of_the_library_takes_no_longer_than_the_next(pool):
    first, second = (
        pool.check(Attempt(f"example (a b : Nat) : a * {n} + b = b + a * {n} := by exact?"), 120)
        for n in (2, 3)
    )
    assert first.valid and first.seconds < 5 * second.seconds + 0.5


def test_the_library_is_indexed_only_when_a_search_is_reached():
    claim = "theorem t (a b : Nat) : a * 2 + b = b + a * 2 := by\n  "
    with closing(StrictChecker(LeanOptions(), find_toolchain())) as worker:
        for steps in ("nope\n  exact?", "fail\n  exact?", "omega <;> try exact?"):
            worker.check(Attempt(claim + steps), 60)
        assert not worker._warm.for_file(claim).indexed
        assert worker.check(Attempt(claim + "skip\n  first | fail | exact?"), 120).valid
        assert worker._warm.for_file(claim).indexed == {"exact?"}


def test_a_library_is_known_by_its_content(tmp_path):
    def key():
        return identity_of(LeanOptions(), find_toolchain(project), "").key

    project = built_project(tmp_path, {"Mathlib": "def n := 1"})
    before = key()
    for file in project.rglob("*.olean*"):
        os.utime(file, (1, 1))
    assert key() == before
    built_project(tmp_path, {"Mathlib": "def n := 2"})
    assert key() != before
