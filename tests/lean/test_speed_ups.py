"""What the worker does in place of Lean's own code gives Lean's own results."""

import math
import random
from contextlib import closing

import pytest

from leansieve import LeanOptions
from leansieve.lean.backends.process import PerFileChecker
from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.speedups.charges import charging_header
from leansieve.lean.verdict import Attempt

UNSAFE = "theorem t : 1 = 2 := by\n  exact lcProof\n"
DEEP = """def f : Nat → Nat | 0 => 0 | n + 1 => f n
@[simp] theorem f_big : f 3000 = 0 := by decide +kernel
set_option maxRecDepth 100
theorem t : f 3000 = 0 := by
  rfl
"""
KERNEL_FAILS = [
    UNSAFE,
    UNSAFE.replace("exact", "have : 0 = 1 := sorry\n  exact"),
    UNSAFE + "theorem later : 1 = 3 := by\n  omega",
    "theorem t : 1 = 2 := by\n  have : 3 = 4 := by decide +kernel\n  omega\n  fail",
    "theorem t : 1 = 1 := by\n  first | have : 3 = 4 := (by decide +kernel) | rfl",
    "theorem t (x : Fin 2 := ⟨5, by decide +kernel⟩) : 1 = 2 := by\n  omega",
    DEEP,
]


@pytest.fixture(scope="module")
def worker():
    with closing(StrictChecker(LeanOptions(), find_toolchain())) as worker:
        yield worker


@pytest.mark.heavy
def test_a_kernel_that_runs_last_reports_what_lean_does(worker):
    with closing(PerFileChecker(LeanOptions(), find_toolchain())) as plain:
        for text in KERNEL_FAILS:
            found = [checker.check(Attempt(text), 60) for checker in (plain, worker, worker)]
            assert len({(own.outcome, own.error_line, own.error) for own in found}) == 1, text
    assert "(kernel)" in worker.check(Attempt(UNSAFE), 60).error


@pytest.mark.heavy
def test_the_quick_gcd_is_right_for_numbers_of_every_size(worker):
    rng = random.Random(0)
    numbers = [0, 1, 2, 2**63 - 1, 2**63, *(rng.getrandbits(bits) for bits in range(2, 70, 4))]
    pairs = [(a * factor, b * factor) for a in numbers for b in numbers[::3] for factor in (1, 6)]
    claims = (
        f"example : Nat.gcd {a} {b} = {math.gcd(a, b)} := by decide +kernel" for a, b in pairs
    )
    assert worker.check(Attempt("\n".join(claims)), 60).valid


def test_a_primitive_is_charged_for_each_word_that_the_interpreter_would_box():
    header = charging_header(
        "uint64_t lean_uint64_xor(uint64_t, uint64_t);\n"
        "lean_object* lean_array_uget(lean_object*, size_t);\n"
        "uint8_t lean_nat_dec_lt(lean_object*, lean_object*);\n"
    )
    assert "charge(3); return lean_uint64_xor(x0, x1);" in header
    assert "charge(1); return lean_array_uget(x0, x1);" in header
    assert "lean_nat_dec_lt" not in header
