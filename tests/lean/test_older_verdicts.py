"""A verdict of an earlier release is checked again only if today's rules could change it."""

import pytest
from support import BAD, GOOD

from leansieve.lean.pool.older_verdicts import still_holds
from leansieve.lean.verdict import Attempt, Verdict

VALID, ERROR = Verdict("valid"), Verdict("error", "omega could not prove the goal", 2)
UNLIMITED = "import Mathlib\nset_option maxHeartbeats 0\nopen Real Nat\n"
STATEMENT = BAD.replace("omega", "sorry")
CASES = {
    "a quick proof": (GOOD, None, VALID, True),
    "a quick failure": (BAD, None, ERROR, True),
    "a failure below its statement": (BAD, STATEMENT, ERROR, True),
    "Mathlib with no limit": (UNLIMITED + GOOD, None, VALID, True),
    "Mathlib under a limit": ("import Mathlib\n" + GOOD, None, VALID, False),
    "a slow proof": (GOOD, None, Verdict("valid", seconds=9), False),
    "a low limit": ("set_option maxHeartbeats 90 in\n" + GOOD, None, VALID, False),
    "a limit that was met": (BAD, None, Verdict("error", "maximum recursion depth", 2), False),
    "its own code": ("#eval 1\n" + GOOD, None, VALID, False),
    "a tactic as a value": ("def f (_ : autoParam True t) := 1\n" + GOOD, None, VALID, False),
    "a refusal": (GOOD, None, Verdict("unchecked"), False),
    "a failure in its statement": (BAD, STATEMENT, Verdict("error", "unexpected token", 1), False),
    "rival namespaces": (UNLIMITED + "open A B\n" + GOOD, None, VALID, False),
    "cached rules": (UNLIMITED + GOOD.replace("rfl", "norm_num [h] at ⊢ h"), None, VALID, False),
}


@pytest.mark.parametrize("name", CASES)
def test_which_verdicts_are_kept(name):
    lean, statement, verdict, is_kept = CASES[name]
    assert still_holds(verdict, Attempt(lean, statement), rules=2) is is_kept
