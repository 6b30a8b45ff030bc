"""Work shared among attempts on one theorem changes no verdict."""

import random
from contextlib import closing

import pytest

from leansieve import Checker, LeanOptions
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.verdict import Attempt

pytestmark = pytest.mark.heavy

CLAIM = "theorem t (n : Nat) (h : n = 0 ∨ n = 1) : n < 2 ∧ n < 3 := by\n"
STEPS = [
    *("constructor", "omega", "have a : n < 2 := by omega", "have a : n < 1 := by omega", "skip"),
    *("· omega", "exact a", "have b : n = n := by\n    skip", "sorry", "refine ⟨?_, ?_⟩ <;> omega"),
]


@pytest.fixture(scope="module")
def checker():
    with Checker(LeanOptions(workers=1)) as checker:
        yield checker


def test_siblings_get_the_verdicts_that_they_get_alone(checker):
    rng = random.Random(0)
    texts = [
        CLAIM + "".join(rng.choice(["", "", "  -- Why.\n"]) + f"  {step}\n" for step in steps)
        for steps in (
            rng.choices(STEPS[: rng.choice([4, 10])], k=rng.randint(1, 4)) for _ in range(150)
        )
    ]

    def verdicts(given):
        fields = ("outcome", "error", "error_line", "error_column", "goals", "accepted_lines")
        return [[row.get(name) for name in fields] for row in checker.check(given)]

    # Under a comment of its own, a theorem has no siblings.
    alone = verdicts([text.replace("t (", f"t /- {n} -/ (", 1) for n, text in enumerate(texts)])
    for row in alone:
        row[3] = row[3] if row[2] != 1 else None
    for shared in (verdicts(texts), verdicts(texts[::-1])[::-1]):
        assert [[*row[:3], row[3] if row[2] != 1 else None, *row[4:]] for row in shared] == alone
    assert {row[0] for row in alone} == {"valid", "error", "sorry"}


def test_a_shared_step_is_run_once_but_still_counts_towards_the_limit():
    slow = CLAIM + "  sleep 600\n"
    with closing(open_pool(LeanOptions(workers=1))) as pool:
        assert pool.check(Attempt(slow + "  exact nope"), 60).seconds > 0.6
        sibling = pool.check(Attempt(slow.replace("\n", " -- Wait.\n") + "  omega"), 60)
        assert sibling.valid and sibling.seconds < 0.6
        assert pool.check(Attempt(slow + "  sleep 500\n  omega"), 0.9).outcome == "timeout"


def test_a_theorem_is_remembered_while_many_others_take_their_turns():
    slow = CLAIM + "  sleep 600\n"
    with closing(open_pool(LeanOptions(workers=1))) as pool:
        pool.check(Attempt(slow + "  exact nope"), 60)
        for number in range(20):
            assert pool.check(Attempt(CLAIM.replace(" t ", f" t{number} ") + "  omega"), 60).valid
        sibling = pool.check(Attempt(slow + "  omega"), 60)
        assert sibling.valid and sibling.seconds < 0.6


def test_siblings_get_all_the_messages_that_they_get_alone():
    rng = random.Random(1)
    steps = [*STEPS[:8], "trace_state", "have c : n = 7 := by exact nope", "all_goals rfl"]
    texts = [
        CLAIM + "".join(rng.choice(["", "", "  -- Why.\n"]) + f"  {step}\n" for step in chosen)
        for chosen in (
            rng.choices(steps[rng.choice([0, 7]) :], k=rng.randint(1, 4)) for _ in range(150)
        )
    ]
    fields = ("outcome", "error", "error_line", "goals", "messages")
    with Checker(LeanOptions(workers=1, all_messages=True)) as checker:
        apart = [text.replace("t (", f"t /-{n:3}-/ (", 1) for n, text in enumerate(texts)]
        together = [text.replace("t (", "t /-   -/ (", 1) for text in texts]
        alone, shared = (
            [[row.get(name) for name in fields] for row in checker.check(given)]
            for given in (apart, together)
        )
        slow = f"{CLAIM}  have a : n < 1 := by omega\n  sleep 600\n"
        first, second = checker.check([slow + "  omega", slow + "  exact nope"])
    assert shared == alone and max(len(row[-1]) for row in alone) > 2
    assert second["seconds"] < 0.6 < first["seconds"] and len(second["messages"]) == 2
