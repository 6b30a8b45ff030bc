"""Uses Lean to tidy a valid proof, and to spot a theorem that holds for the wrong reason."""

from collections.abc import Iterator

from leansieve.lean.pool.dispatch import Check
from leansieve.lean.verdict import Attempt
from leansieve.syntax.files.declarations import opening, theorems
from leansieve.syntax.tactics.layout import chained
from leansieve.syntax.tactics.proof import Proof, Step
from leansieve.text.header import header_end
from leansieve.text.lexer import texts_of

_MOST_CHECKS = 40
_KEPT_LINKS = 3
_REFUTERS = ("omega", "linarith", "simp_all", "nlinarith")
_REFUTING_HEARTBEATS = 20_000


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


def is_vacuous(lean: str, check: Check) -> bool:
    """Whether the last theorem's hypotheses are quickly shown to contradict each other."""
    found, start = theorems(lean), opening(lean)
    if not start or texts_of(found[-1].signature[-1:]) == ["False"]:
        return False  # To derive a contradiction is then the very task.
    end = header_end(start)
    start = f"{start[:end]}\nset_option maxHeartbeats {_REFUTING_HEARTBEATS}\n{start[end:]}"
    attempts = (Attempt(f"{start}\n  intros\n  exfalso\n  {tactic}\n") for tactic in _REFUTERS)
    return any(check(attempt).valid for attempt in attempts)
