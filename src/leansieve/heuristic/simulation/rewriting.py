"""Tactics that give a claim or a fact another form with the same meaning."""

from collections.abc import Callable
from contextlib import suppress

from ...algebra.arithmetic import INTEGER, TooLargeError
from ...algebra.counterexamples import Examples
from ...algebra.formulas import RELATIONS, UNKNOWN, Formula, plain
from ...algebra.polynomials import Ring
from ...text.lexer import Words
from .fractions import cleared
from .goals import ARGUMENTS, FALSE, TRUE, ZERO, Blur, Goal, is_known, negated, subterms
from .steps import Result, Step, Tactic

_BEYOND_NORM_NUM = frozenset({"sqrt", "exp", "log", "sin", "cos", "tan", "π", "?"})


def _changed(step: Step, change: Callable[[Formula], Formula], blur: Blur) -> Goal:
    goal, places = step.goal, step.places()
    if "⊢" in places:
        goal = goal._replace(claim=change(goal.claim)).blurred(claim=blur)
    if places != ["⊢"]:
        facts = tuple((name, change(fact) if name in places else fact) for name, fact in goal.facts)
        goal = goal._replace(facts=facts).blurred(facts=blur)
    return goal


def _is_reflexive(claim: Formula) -> bool:
    head, sides = plain(claim)
    return head in ("=", "≤", "↔") and sides[0] == sides[1]


def _decided(formula: Formula, goal: Goal, known: set[Formula]) -> Formula:
    """With `True` and `False` for sums about numerals and for the known facts, and then without."""
    head, parts = formula
    if not is_known(formula) and head not in "∧∨→¬":
        return formula
    if plain(formula) in known or _is_reflexive(formula):
        return TRUE
    if Formula("¬", (plain(formula),)) in known:
        return FALSE
    if head in RELATIONS:
        names = _BEYOND_NORM_NUM | dict(goal.variables).keys()
        if any(term.head in names for term in subterms(formula)):
            return formula
        return {0.0: FALSE, 1.0: TRUE}.get(_NOTHING.truth(_exactly(formula, goal))[0], formula)
    if head not in ("∧", "∨", "→", "¬"):
        return formula
    first, *rest = (_decided(part, goal, known) for part in parts)
    if head == "¬":
        return negated(first) if first in (TRUE, FALSE) else formula
    absorbing = FALSE if head == "∧" else TRUE
    if head == "→":
        return TRUE if first == FALSE or rest == [TRUE] else rest[0] if first == TRUE else formula
    left = [part for part in (first, *rest) if part != negated(absorbing)]
    if absorbing in left or not left:
        return absorbing if left else negated(absorbing)
    return left[0] if len(left) == 1 else Formula(head, tuple(left))


_NOTHING = Examples(TRUE)


def _exactly(comparison: Formula, goal: Goal) -> Formula:
    """Where its sides can be worked out exactly, the same comparison between 0 and 1."""
    with suppress(TooLargeError):
        is_field = goal.kind_of(comparison) > INTEGER
        gap = is_field and Ring([comparison], goal.kind_of).expanded(comparison)
        if gap and gap.is_ground:
            one = Formula("1")
            return Formula(comparison.head, (ZERO, one) if gap.LC > 0 else (one, ZERO))
    return comparison


def _simplify(step: Step) -> Result:
    goal = _changed(step, lambda formula: formula, Blur.REWRITTEN)
    if "⊢" not in step.places() or any(word.text == "only" for word in step.words[:1]):
        return Result([goal.perhaps_closed()])
    cited = {word.text for word in step.words}
    uses_all = step.name in ("simp_all", "aesop") or "*" in cited
    known = {plain(fact) for name, fact in goal.facts if uses_all or name in cited}
    claim = _decided(goal.claim, goal, known)
    if claim == TRUE:
        # `simp` alone does little arithmetic.
        doubt = Blur.REARRANGED if step.name == "norm_num" else Blur.REWRITTEN
        return Result([], True, max(step.goal.blur, doubt))
    return Result([goal._replace(claim=claim).perhaps_closed()])


def _ring(step: Step) -> Result:
    """`ring` too leaves a goal that it cannot close, in normal form."""
    goal = _changed(step, lambda formula: formula, Blur.REARRANGED)
    head = goal.claim.head
    if "⊢" not in step.places():
        return Result([goal])
    if head not in ("=", "≤", "≥") or not is_known(goal.claim):
        return Result([goal if head in ("<", ">") else goal.perhaps_closed()])
    ring = Ring([goal.claim], goal.kind_of)
    if not ring.expanded(goal.claim):
        return Result([], True, step.goal.claim_blur)
    is_polynomial = not any(atom.parts for atom in ring.atoms)
    return Result([goal if is_polynomial and not step.goal.claim_blur else goal.perhaps_closed()])


def _field_simp(step: Step) -> Result:
    before = step.goal
    goal = _changed(step, lambda formula: cleared(before, formula) or formula, Blur.REARRANGED)
    if "⊢" not in step.places():
        return Result([goal])
    if goal.claim == before.claim:
        return Result([goal.blurred(Blur.REWRITTEN).perhaps_closed()])
    if _is_reflexive(goal.claim):
        return Result([], True, Blur.REARRANGED)
    has_fractions = any(term.head == "/" for term in subterms(before.claim))
    return Result([goal], has_fractions or None, goal.claim_blur)


def _push_neg(step: Step) -> Result:
    def pushed(formula: Formula) -> Formula:
        return negated(formula.parts[0]) if formula.head == "¬" else formula

    return Result([_changed(step, pushed, Blur.REARRANGED)])


def _swapped(formula: Formula, old: Formula, new: Formula) -> Formula:
    if formula == old:
        return new
    return Formula(formula.head, tuple(_swapped(part, old, new) for part in formula.parts))


def _rewritten(step: Step, rule: Words, formula: Formula) -> Formula | None:
    """None if the rule's left side does not occur, and `UNKNOWN` if we cannot tell."""
    terms, backwards = step.terms, rule[0].text in ("←", "<-")
    statement, premises = terms.opened(terms.proves(rule[backwards:]), *ARGUMENTS), []
    while statement.head == "→":
        premises.append(statement.parts[0])
        statement = terms.opened(statement.parts[1], *ARGUMENTS)
    if statement.head not in ("=", "↔") or UNKNOWN in subterms(statement):
        return UNKNOWN
    old, new = statement.parts[::-1] if backwards else statement.parts
    for term in subterms(formula):
        if term.head == old.head != "?" and terms.unify(old, term):
            for premise in premises:
                terms.require(premise)
            return _swapped(formula, term, terms.resolved(new))
    return None if is_known(formula) and not old.head.startswith("?") else UNKNOWN


def _rw(step: Step) -> Result:
    goal, passes = step.goal, True
    for rule in step.listed() if step.places() == ["⊢"] else ():
        claim = _rewritten(step, rule, goal.claim)
        if claim is None and passes:
            return Result([goal.blurred(Blur.REWRITTEN).perhaps_closed()], False, goal.claim_blur)
        if claim is None or not is_known(claim):
            passes = False
        else:
            goal = goal._replace(claim=claim)
    if not passes or step.places() != ["⊢"]:
        goal = _changed(step._replace(goal=goal), lambda formula: formula, Blur.REWRITTEN)
        return Result([goal.perhaps_closed() if not passes else goal])
    return Result([] if _is_reflexive(goal.claim) else [goal], True, goal.claim_blur)


REWRITING: dict[str, Tactic] = {
    **dict.fromkeys((
        "simp", "simp_all", "norm_num", "aesop", "dsimp", "simp_rw", "norm_cast", "push_cast",
        "subst", "subst_vars",
    ), _simplify),
    **dict.fromkeys(("ring", "ring_nf"), _ring),
    "field_simp": _field_simp,
    "push_neg": _push_neg,
    "rw": _rw,
}  # fmt: skip
