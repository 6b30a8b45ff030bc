"""Tactics that add facts, or take facts and claims apart."""

from ...algebra.formulas import UNKNOWN, Formula
from ...syntax.tactics.layout import arguments
from ...text.brackets import split_once, split_outside_brackets
from ...text.lexer import Token, Words, texts_of
from .goals import ARGUMENTS, FALSE, Count, Goal, is_known, negated, unfolded
from .patterns import introduced, matched, split
from .steps import Result, Step, Tactic

_NO_NAME = [Token("name", "_", 0)]


def _if_it_fits(goal: Goal, goals: list[Goal] | None) -> Result:
    if goals is None:
        return Result([goal.lost()], False, goal.blur)
    is_followed = all(after.claim != UNKNOWN for after in goals)
    return Result(goals, is_followed or None, goal.blur)


def _wrong_shape(goal: Goal, count: Count = Count.ANY) -> Result:
    return Result([goal.lost(count)], False if is_known(goal.claim) else None, goal.claim_blur)


def _have(step: Step) -> Result:
    head, proof = split_once(step.words, ":=")
    pattern, stated = split_once(head, ":")
    has_binders = len(arguments(pattern)) > 1 and step.name == "have"
    claim = step.terms.fresh() if stated is None else step.goal.read(stated)
    claim = UNKNOWN if has_binders else claim
    goal, inner = step.goal, step.goal.to_prove(claim)
    if proof is None:
        opened = [inner]
    else:
        opened = []
        with step.terms.within(inner.lost(Count.ONE) if has_binders else inner):
            claim = step.terms.proves(proof, claim)
    claim = claim if is_known(claim) or stated else UNKNOWN
    if has_binders or len(pattern) < 2:
        name = pattern[0].text if pattern else "this"
        return Result([*opened, goal.knowing(name, claim)], goal.understands(claim) or None)
    result = _if_it_fits(goal, matched(goal, pattern, claim))
    return result._replace(goals=[*opened, *result.goals])


def _intro(step: Step) -> Result:
    goal = step.goal
    if step.name == "intros" and not step.words:
        while goal.claim.head in ("∀", "→") and goal.claim.parts:
            [goal] = introduced(goal, _NO_NAME) or [goal.lost()]
        return Result([goal], True)
    return _if_it_fits(goal, introduced(goal, step.words or _NO_NAME))


def _cases(step: Step) -> Result:
    goal = step.goal
    subject, patterns = split_once(step.words, "with")
    is_variable = len(subject) == 1 and subject[0].text in dict(goal.variables)
    if is_variable or ":" in texts_of(subject[:2]) or (step.name == "cases" and patterns):
        return Result([goal.lost()])
    fact = step.terms.proves(subject)
    if step.name == "rcases" and patterns:
        return _if_it_fits(goal, matched(goal, patterns, fact))
    if fact.head not in ("∨", "∧", "∃"):
        return Result([goal.lost()])
    names: list[Words] = [*arguments(patterns or ()), _NO_NAME, _NO_NAME][:2]
    return _if_it_fits(goal, split(goal, names, fact, "∨" if fact.head == "∨" else "∧"))


def _by_cases(step: Step) -> Result:
    is_named = texts_of(step.words[1:2]) == [":"]
    name, case = step.words[0].text if is_named else "h", step.goal.read(step.words[2 * is_named :])
    cases = (case, Formula("¬", (case,)))
    return Result(
        [step.goal.assuming(name, fact) for fact in cases], step.goal.understands(case) or None
    )


def _by_contra(step: Step) -> Result:
    goal = step.goal
    denial = negated(goal.claim) if step.name.endswith("!") else Formula("¬", (goal.claim,))
    name = step.words[0].text if step.words else "this"
    denial = UNKNOWN if goal.claim == UNKNOWN else denial
    return Result(
        [goal.assuming(name, denial).blurred(facts=goal.claim_blur).to_prove(FALSE)], True
    )


def _constructor(step: Step) -> Result:
    goal = step.goal
    head, parts = goal.claim
    if head == "∃":
        return Result([goal.lost()])
    claims = {"∧": parts, "∨": parts[:1], "↔": [Formula("→", parts), Formula("→", parts[::-1])]}
    if head not in claims:
        return _wrong_shape(goal)
    return Result([goal._replace(claim=claim) for claim in claims[head]], True, goal.claim_blur)


def _side(step: Step) -> Result:
    goal = step.goal
    if goal.claim.head != "∨":
        return _wrong_shape(goal, Count.ONE)
    return Result([goal._replace(claim=goal.claim.parts[step.name == "right"])], True, goal.blur)


def _use(step: Step) -> Result:
    step.terms.construct(split_outside_brackets(step.words, ","), step.goal.claim, True)
    return Result([], True, step.goal.claim_blur)


def _apply(step: Step) -> Result:
    terms, goal = step.terms, step.goal
    statement, premises = terms.opened(terms.proves(step.words), *ARGUMENTS), []
    if statement == UNKNOWN or goal.claim == UNKNOWN:
        return Result([goal.lost()])
    while not terms.unify(statement, goal.claim):
        statement = unfolded(statement)
        if statement.head != "→":
            return Result([goal.lost()], False, goal.blur)
        premises.append(statement.parts[0])
        statement = terms.opened(statement.parts[1], *ARGUMENTS)
    for premise in premises:
        terms.require(premise)
    return Result([], True, goal.blur)


def _exfalso(step: Step) -> Result:
    return Result([step.goal.to_prove(FALSE)], True)


def _unchanged(step: Step) -> Result:
    return Result([step.goal])


STRUCTURE: dict[str, Tactic] = {
    **dict.fromkeys(("have", "obtain"), _have),
    **dict.fromkeys(("intro", "intros", "rintro"), _intro),
    **dict.fromkeys(("cases", "cases'", "rcases"), _cases),
    **dict.fromkeys(("by_contra", "by_contra!"), _by_contra),
    **dict.fromkeys(("left", "right"), _side),
    **dict.fromkeys(("use", "exists"), _use),
    **dict.fromkeys(("skip", "clear", "rename_i"), _unchanged),
    "by_cases": _by_cases,
    "constructor": _constructor,
    "apply": _apply,
    "exfalso": _exfalso,
}
