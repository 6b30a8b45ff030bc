"""Uses Lean to tidy a valid proof, and to spot a theorem that holds for the wrong reason."""

import re
from collections import defaultdict
from collections.abc import Iterator

from leansieve.gen.screening.claims import Claim
from leansieve.gen.screening.evidence import Budget, proof_of_vacuity
from leansieve.lean.pool.dispatch import Check
from leansieve.lean.verdict import Attempt
from leansieve.syntax.tactics.layout import chained
from leansieve.syntax.tactics.proof import Proof, Step
from leansieve.text.lexer import Change, applied, code_tokens, without_comments
from leansieve.text.lines import line_start

_MOST_CHECKS = 40
_KEPT_LINKS = 3
_VACUITY_SECONDS = 6
_SEARCHES = ("exact?", "apply?", "rw?")
_SUGGESTION = re.compile(r"Try this:\s*(?:\[apply]\s*)?(.+)", re.DOTALL)


def pruned(lean: str, statement: str, check: Check) -> str:
    """Without the steps and `<;>` links that the proof does not need.

    From the end, so that an edit moves no step that is still to be tried.
    """
    before, checks = len(lean), 0
    while (proof := Proof.of(lean)) and (steps := [s for s in proof.steps if s.start < before]):
        step = max(steps, key=lambda step: step.start)
        before = step.start
        for shorter in _shorter(proof, step):
            if (checks := checks + 1) > _MOST_CHECKS:
                return lean
            if len(shorter) < len(lean) and check(Attempt(shorter, statement)).valid:
                lean = shorter
                break
    return lean


def _shorter(proof: Proof, step: Step) -> Iterator[str]:
    if not proof.is_tactic_step(step):
        return
    yield proof.replaced(*proof.removal(step))
    for link in filter(None, chained(step.words)[:-1][:_KEPT_LINKS]):
        yield proof.replaced(link[-1].end, step.end, "")


def with_searches_replaced(lean: str, statement: str, check: Check) -> str:
    """Writes what each `exact?` found in its place, if Lean accepts that."""
    searches = [word for word in code_tokens(lean) if word.text in _SEARCHES]
    messages = check(Attempt(lean, statement, all_messages=True)).messages if searches else None
    found: dict[int, list[str]] = defaultdict(list)
    for message in messages or ():
        if suggestion := _SUGGESTION.match(message["data"]):
            start = line_start(lean, message["pos"]["line"]) + message["pos"]["column"]
            found[start].append(" ".join(without_comments(suggestion[1]).split()))
    changes = []
    for word in searches:
        # After `<;>`, one search has an answer for each goal.
        if tactics := list(dict.fromkeys(found[word.start])):
            text = tactics[0] if len(tactics) == 1 else f"(first | {' | '.join(tactics)})"
            changes.append(Change(word.start, word.end, text))
    replaced = applied(lean, changes)
    return replaced if changes and check(Attempt(replaced, statement)).valid else lean


def has_search(lean: str) -> bool:
    return "?" in lean and any(word.text in _SEARCHES for word in code_tokens(lean))


def is_vacuous(statement: str, check: Check) -> bool:
    claim = Claim.of(statement)
    return bool(claim and proof_of_vacuity(claim, Budget(check, _VACUITY_SECONDS)))
