"""Near `maxHeartbeats` and `maxRecDepth`, the verdict is still that of plain `lean`."""

import random
import runpy
from contextlib import closing

import pytest
from support import DATA, ROOT, read_rows

from leansieve import LeanOptions
from leansieve.lean.backends.heartbeats import is_far_from_limit
from leansieve.lean.backends.process import PerFileChecker
from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.verdict import Attempt

CLAIM = "theorem t (a b c : Nat) (h : a + 3 * b < c) (g : c % 7 = 2) : b < c := by\n"
STEPS = [
    "have : a / {n} < c := by omega",
    "have : (List.range {n}).length = {n} := by decide",
    "have : a + {n} + b = b + (a + {n}) := by simp [Nat.add_comm]",
    "try have : a * {n} < 1 := by omega",
    "have : a < c + {n} := by first | rfl | grind",
]


@pytest.fixture(scope="module")
def worker():
    with closing(StrictChecker(LeanOptions(), find_toolchain())) as worker:
        yield worker


@pytest.mark.heavy
@pytest.mark.parametrize("case", read_rows(DATA / "limits.jsonl"), ids=lambda case: case["id"])
def test_known_limits(worker, case):
    assert worker.check(Attempt.of(case), 60).valid is case["valid"]


@pytest.mark.heavy
@pytest.mark.parametrize("seed", range(2))
def test_a_ladder_of_limits(worker, seed):
    rng = random.Random(seed)
    steps = [step.format(n=rng.randint(2, 20)) for step in rng.sample(STEPS, 3)]
    text = CLAIM + "".join(f"  {step}\n" for step in [*steps, "omega"])
    ladder = runpy.run_path(ROOT / "benchmarks" / "limits.py")["ladder"]
    with closing(PerFileChecker(LeanOptions(), find_toolchain())) as plain:
        guesses = {"maxHeartbeats": 400, "maxRecDepth": 40}
        for _, _, ours, leans in ladder(text, plain, worker, guesses):
            assert ours == leans and [outcome for outcome, _ in ours] == ["error", "valid"]


@pytest.mark.parametrize(
    ("opening", "seconds", "is_far"),
    [
        ("", 1, True),
        ("", 3, False),
        ("set_option maxHeartbeats 400000\n", 3, True),
        ("set_option maxHeartbeats 0\n", 1000, True),
        ("def n := 1\nset_option maxHeartbeats 0 in\n", 3, False),
        ("set_option maxHeartbeats 0\nset_option maxHeartbeats 500 in\n", 0, False),
        ("set_option maxHeartbeats 0x10\n", 0, False),
    ],
)
def test_time_bounds_the_heartbeats_that_nobody_counted(opening, seconds, is_far):
    assert is_far_from_limit(opening + CLAIM, seconds) is is_far
