"""What `intro`, `rintro`, `rcases` and `obtain` make of a goal. None is a pattern that cannot fit."""

from ...algebra.arithmetic import TooLargeError
from ...algebra.formulas import UNKNOWN, Formula
from ...syntax.claims.normal_form import unbracketed
from ...syntax.tactics.layout import arguments
from ...text.brackets import split_once, split_outside_brackets
from ...text.lexer import Words
from .goals import Blur, Count, Goal, is_known, unfolded

_MOST_BARS = 8


def _refuse_many_cases(pattern: Words) -> None:
    """Each `|` may double the goals."""
    if sum(word.text == "|" for word in pattern) > _MOST_BARS:
        raise TooLargeError


def introduced(goal: Goal, patterns: Words) -> list[Goal] | None:
    _refuse_many_cases(patterns)
    goals = [goal]
    for pattern in arguments(patterns):
        found = [_introduced_one(before, pattern) for before in goals]
        if None in found:
            return None
        goals = [after for some in found for after in some or ()]
    return goals


def _introduced_one(goal: Goal, pattern: Words) -> list[Goal] | None:
    head, parts = goal.claim
    if head == "∀" and parts and len(pattern) == 1:
        goal, body = goal.with_variable(pattern[0].text, goal.claim)
        return [goal._replace(claim=body)]
    if head in ("→", "¬", "≠") and parts:
        fact, claim = unfolded(goal.claim).parts
        return matched(goal._replace(claim=claim), pattern, fact)
    if is_known(goal.claim) and head != "∀" and not goal.claim_blur:
        return None
    return matched(goal.lost(Count.ONE), pattern, UNKNOWN)


def matched(goal: Goal, pattern: Words, fact: Formula) -> list[Goal] | None:
    _refuse_many_cases(pattern)
    pattern = split_once(unbracketed(pattern), ":")[0]
    if len(pattern) == 1:
        # `rfl` replaces a variable, which we keep with its equation.
        blur = Blur.REARRANGED if pattern[0].text == "rfl" else Blur.NONE
        return [goal.assuming(pattern[0].text, fact).blurred(blur, blur)]
    if len(cases := split_outside_brackets(pattern, "|")) > 1:
        return split(goal, list(cases), fact, "∨")
    if pattern and pattern[0].text == "⟨":
        return split(goal, list(split_outside_brackets(pattern[1:-1], ",")), fact, "∧")
    return [goal.lost()]


def split(goal: Goal, patterns: list[Words], fact: Formula, connective: str) -> list[Goal] | None:
    """One pattern for each part of the fact. The last takes all the parts that are left."""
    if len(patterns) == 1:
        return matched(goal, patterns[0], fact)
    head, parts = fact
    if head == "∃" and parts and connective == "∧" and len(patterns[0]) == 1:
        goal, body = goal.with_variable(patterns[0][0].text, fact)
        return split(goal, patterns[1:], body, connective)
    if head != connective:
        if (
            is_known(fact)
            and head not in "∨∧∃∣↔"
            and not goal.facts_blur
            and not goal.is_about_integers
        ):
            return None
        if is_known(fact) and head in "∨∧∃":
            return [goal.lost()]
        parts = (UNKNOWN, UNKNOWN)
    first = matched(goal, patterns[0], parts[0])
    rests = [goal] if connective == "∨" else first or []
    found = [split(rest, patterns[1:], parts[1], connective) for rest in rests]
    if first is None or None in found:
        return None
    return [*(first if connective == "∨" else ()), *(g for some in found for g in some or ())]
