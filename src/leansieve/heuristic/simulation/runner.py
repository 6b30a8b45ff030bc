"""Runs a theorem's tactics in Lean's order, on its goals, and notes the findings line by line."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from ...algebra.arithmetic import TooLargeError
from ...algebra.counterexamples import Examples
from ...algebra.formulas import UNKNOWN, Formula
from ...syntax.files.declarations import theorems
from ...syntax.tactics.layout import Layout, breaks_off, chained
from ...text.brackets import closing_index, split_once
from ...text.header import open_namespaces
from ...text.lexer import Words, texts_of
from .closing import CLOSING
from .findings import Finding, Notes, first_failure
from .goals import Blur, Count, Goal, is_known, subterms
from .lemmas import Lemmas
from .linarith import linarith
from .rewriting import REWRITING
from .steps import Result, Step
from .structure import STRUCTURE
from .terms import Elaborator

_TACTICS = CLOSING | STRUCTURE | REWRITING
_MOST_WORDS = 4000
_MOST_STEPS = 150
_MOST_WORK = 2_000_000


def simulate(source: str, lemmas: Lemmas) -> Notes:
    """For the lines of the file's last proof, as far as it can be followed within the limits."""
    found = theorems(source)
    if not found or len(found[-1].proof) < 2:
        return {}
    signature, proof = found[-1].signature, found[-1].proof
    layout = Layout(source, proof)
    runner = _Runner(layout, lemmas, open_namespaces(source)[:20])
    try:
        runner.term(proof[1:_MOST_WORDS], Goal.of(signature[:_MOST_WORDS]))
        is_finished = len(proof) <= _MOST_WORDS
    except Exception:  # Too large, or no Lean that we know. Neither is the caller's mistake.
        is_finished = False
    if not is_finished:
        runner.give_up(proof)
    if breaks_off(proof):
        runner.notes[layout.line_of(proof[-1])] = {Finding.FAILS: 1}
    return runner.notes


def _examples(variables: tuple[tuple[str, str], ...], assumed: tuple[Formula, ...]) -> Examples:
    claim = UNKNOWN
    for fact in reversed(assumed):
        claim = Formula("→", (fact, claim))
    for name, kind in reversed(variables):
        claim = Formula("∀", (Formula(name), Formula(kind), claim))
    return Examples(claim)


class _Runner:
    def __init__(self, layout: Layout, lemmas: Lemmas, namespaces: Sequence[str]) -> None:
        self._layout, self._lemmas, self._namespaces = layout, lemmas, namespaces
        self._steps = self._work = 0
        self._examples, self._linarith = cache(_examples), cache(linarith)
        self.notes: Notes = defaultdict(dict)

    def _note(self, words: Words, finding: Finding, value: float = 1) -> None:
        if value > 0:
            line = self.notes[self._layout.line_of(words[0])]
            line[finding] = max(float(value), line.get(finding, 0))

    def give_up(self, proof: Words) -> None:
        reached = max(self.notes, default=0)
        for word in proof:
            self._note([word], Finding.UNFOLLOWED, self._layout.line_of(word) >= reached)

    def term(self, words: Words, goal: Goal) -> None:
        if texts_of(words[:1]) == ["by"]:
            self._finish(words[1:], goal)
        elif words:
            self._one(words, goal, "exact", words)

    def _finish(self, block: Words, goal: Goal) -> None:
        for left in self._block(block, [goal]) if block else ():
            self._note(
                block[-1:], Finding.PERHAPS_GOALS_LEFT if left.how_many else Finding.GOALS_LEFT
            )
            self._weigh(block[-1:], left)

    def _block(self, block: Words, goals: list[Goal]) -> list[Goal]:
        for step in self._layout.tactics(block):
            if step[0].text in ("all_goals", "any_goals"):
                goals = self._on_each(step[1:], goals, optional=step[0].text == "any_goals")
            elif not goals:
                is_optional = step[0].text in ("try", "repeat", "repeat'", "done")
                self._note(step, Finding.IDLE if is_optional else Finding.NO_GOALS)
            else:
                goals = self._on_first(step, *goals)
        return goals

    def _on_first(self, step: Words, first: Goal, *others: Goal) -> list[Goal]:
        if first.how_many == Count.ANY or (first.how_many and others):
            # There is no telling which goal comes next.
            left = self._chain(step, first.lost()._replace(how_many=Count.ONE))
            return [left[0].lost() if left else first.lost()]
        self._note(step, Finding.PERHAPS_NO_GOALS, first.how_many)
        return [*self._chain(step, first._replace(how_many=Count.ONE)), *others]

    def _on_each(self, block: Words, goals: list[Goal], optional: bool = False) -> list[Goal]:
        for word in block if not goals else ():
            self._note([word], Finding.IDLE)
        found = []
        for goal in goals if block else ():
            self._note(block, Finding.PERHAPS_IDLE, bool(goal.how_many))
            one = goal._replace(how_many=Count.ONE)
            left = self._try(block, one) if optional else self._block(block, [one])
            found += [after._replace(how_many=max(after.how_many, goal.how_many)) for after in left]
        return found

    def _chain(self, step: Words, goal: Goal) -> list[Goal]:
        first, *rest = chained(step)
        goals = self._tactic(first, goal) if first else [goal.lost()]
        for link in rest:
            goals = self._on_each(link, goals)
        return goals

    def _try(self, block: Words, goal: Goal) -> list[Goal]:
        kept, self.notes = self.notes, defaultdict(dict)
        try:
            left = self._block(block, [goal])
        finally:
            inner_notes, self.notes = self.notes, kept
        findings = {finding for line in inner_notes.values() for finding in line}
        if first_failure(inner_notes) or Finding.REFUTED in findings:
            return [goal if Finding.FAILS in findings else goal.perhaps_closed()]
        if Finding.UNFOLLOWED not in findings or len(left) == 1:
            return left
        return [goal.lost() if left else goal.perhaps_closed()]

    def _tactic(self, words: Words, goal: Goal) -> list[Goal]:
        name, rest = words[0].text, words[1:]
        if name in ("(", "{") and closing_index(words, 0) == len(words) - 1:
            return self._block(words[1:-1], [goal])
        if name in ("·", "."):
            self._finish(rest, goal)
        elif name == "next" or (name == "case" and texts_of(rest[1:2]) == ["=>"]):
            self._finish(split_once(rest, "=>")[1] or (), goal)
        elif name == "calc":
            self._calc(rest, goal)
        elif name == "try":
            return self._try(rest, goal)
        elif name in ("all_goals", "any_goals"):
            return self._block(words, [goal])
        else:
            return self._one(words, goal, name, rest)
        return []

    def _calc(self, words: Words, goal: Goal) -> None:
        last = goal.claim.parts[0] if goal.claim.parts else UNKNOWN
        for step in self._layout.calc_steps(words) if words else ():
            stated, proof = split_once(step, ":=")
            if stated and stated[0].text == "_":
                stated = [stated[0]._replace(text="0"), *stated[1:]]
            head, sides = claim = goal.read(stated)
            if len(sides) == 2:
                claim = Formula(head, (last if step[0].text == "_" else sides[0], sides[1]))
            last = claim.parts[-1] if claim.parts else UNKNOWN
            self.term(proof or (), goal.to_prove(claim))

    def _one(self, words: Words, goal: Goal, name: str, rest: Words) -> list[Goal]:
        self._steps += 1
        if self._steps > _MOST_STEPS or self._work > _MOST_WORK:
            raise TooLargeError
        terms = Elaborator(goal, self._lemmas, self._namespaces)
        try:
            is_followed = name in _TACTICS
            step = Step(goal, name, rest, terms)
            result = _TACTICS[name](step) if is_followed else Result([goal.lost()])
        except TooLargeError:
            result = Result([] if name in CLOSING else [goal.lost()], size=_MOST_WORK // 4)
        self._work += result.size
        self._note(words, Finding.SIZE, math.log1p(result.size) / 10)
        if terms.mismatch:
            # Lean also unfolds definitions, so that `1 < n` is `2 ≤ n` on whole numbers.
            blur = Blur.REWRITTEN if goal.is_about_integers else goal.blur
            self._note(words, Finding(Finding.FAILS + blur))
        elif result.passes is None or (result.passes and terms.unsure and not result.size):
            self._note(words, Finding.UNFOLLOWED)
        else:
            blur = Blur.REWRITTEN if terms.unsure else result.blur
            self._note(words, Finding((Finding.PASSES if result.passes else Finding.FAILS) + blur))
        if name not in STRUCTURE and not (result.passes and name in CLOSING):
            self._weigh(words, goal)
        goals = list(result.goals)
        for inner, proof in terms.obligations():
            known = inner if _is_settled(inner.claim) else inner._replace(claim=UNKNOWN)
            if proof is None:
                goals.append(known if _is_settled(inner.claim) else known.lost())
            else:
                self._finish(proof, known)
        return goals

    def _weigh(self, words: Words, goal: Goal) -> None:
        """Notes how hard a goal is, whatever tactic has to close it."""
        self._note(words, Finding.LOST, goal.claim == UNKNOWN)
        if goal.claim == UNKNOWN:
            return
        trial = self._examples(goal.variables, goal.assumed).tried(goal.claim)
        self._note(words, Finding.REFUTED, trial.refuted)
        self._note(words, Finding.DOUBTED, trial.doubted)
        with suppress(TooLargeError):
            is_linear = not trial.refuted and is_known(goal.claim) and self._linarith(goal).proves
            self._note(words, Finding.LINEAR, is_linear)


def _is_settled(claim: Formula) -> bool:
    """Whether no term in it is still to be found."""
    return all(term == UNKNOWN or not term.head.startswith("?") for term in subterms(claim))
