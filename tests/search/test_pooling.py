from types import SimpleNamespace

from leansieve.search.hints.pooling import pooled
from leansieve.search.tree import Candidate

OFFERED = [
    "simp",
    "nlinarith",
    "nlinarith [sq_nonneg (x - 5), sq_nonneg (x + 4)]",
    "nlinarith [sq_nonneg (y - 7), mul_pos h h]",
    "nlinarith [unheard_of x]",
]


def tactics_for(claim, given=()):
    goal = SimpleNamespace(
        signature=f"(x y : ℝ) (h : 0 < x) : {claim}",
        locals=[SimpleNamespace(name=name) for name in "xyh"],
        target=SimpleNamespace(text=claim),
    )
    return [own.tactic for own in pooled(goal, [Candidate(own, 0.2) for own in OFFERED], given)]


def test_hints_of_several_calls_are_joined_and_the_needless_ones_go():
    found = tactics_for("10 * x + 14 * y ≤ x * x + y * y + 74")
    assert found == ["nlinarith [sq_nonneg (x - 5), sq_nonneg (y - 7)]", *OFFERED]


def test_calls_that_cannot_work_are_spared_unless_the_goal_or_a_hint_is_unread():
    assert tactics_for("18 * y ≤ y * y + 81") == ["simp", "nlinarith [unheard_of x]"]
    assert tactics_for("18 * f y ≤ y * y") == tactics_for("↑x ≤ y * y") == OFFERED


def test_an_attempts_hints_serve_with_their_variables_turned():
    given = ["sq_nonneg (x - 9)", "sq_nonneg (x * y)", "mul_pos h gone"]
    assert tactics_for("18 * y ≤ y * y + 81", given)[0] == "nlinarith [sq_nonneg (y - 9)]"
