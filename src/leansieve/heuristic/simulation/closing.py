"""Tactics that close their goal or fail."""

from ...algebra.formulas import UNKNOWN, plain
from ...text.lexer import texts_of
from .goals import Blur, is_known
from .linarith import linarith
from .positivity import positivity
from .steps import Result, Step, Tactic


def _linarith(step: Step) -> Result:
    goal = step.goal
    hints = tuple(step.terms.proves(hint) for hint in step.listed())
    if goal.claim == UNKNOWN:
        return Result([])
    if texts_of(step.words[:1]) == ["only"]:
        goal = goal._replace(facts=())
    attempt = linarith(goal, hints, nonlinear=step.name.startswith("n"))
    is_complete = goal.knows_its_comparisons and all(map(is_known, hints))
    blur = goal.blur if is_complete or attempt.proves else Blur.REWRITTEN
    return Result([], attempt.proves, blur, attempt.size)


def _positivity(step: Step) -> Result:
    goal = step.goal
    if not is_known(goal.claim):
        return Result([])
    proves = positivity(goal)
    return Result([], proves, goal.blur if proves or goal.knows_its_comparisons else Blur.REWRITTEN)


def _exact(step: Step) -> Result:
    step.terms.proves(step.words, step.goal.claim)
    return Result([], True, step.goal.blur)


def _assumption(step: Step) -> Result:
    goal = step.goal
    is_there = plain(goal.claim) in (plain(fact) for _, fact in goal.facts)
    is_sure = is_known(goal.claim) and (is_there or goal.knows_its_comparisons)
    return Result([], is_there if is_sure else None, goal.blur)


def _unfollowed(_: Step) -> Result:
    return Result([])


CLOSING: dict[str, Tactic] = {
    **dict.fromkeys(("linarith", "nlinarith", "linarith!", "nlinarith!"), _linarith),
    **dict.fromkeys(("exact", "refine", "refine'"), _exact),
    "positivity": _positivity,
    "assumption": _assumption,
    **dict.fromkeys((
        "omega", "decide", "tauto", "trivial", "rfl", "contradiction", "simpa", "rwa", "ring1",
        "linear_combination", "exact_mod_cast", "native_decide", "bound", "grind", "sorry",
    ), _unfollowed),
}  # fmt: skip
