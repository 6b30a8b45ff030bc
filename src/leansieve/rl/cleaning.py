"""Uses Lean to tidy a valid proof, and to spot a theorem that holds for the wrong reason."""

from collections.abc import Iterator

from leansieve.lean.dispatch import Check
from leansieve.lean.verdict import Attempt
from leansieve.syntax.declarations import opening, theorems
from leansieve.syntax.proof import Proof, Step
from leansieve.text.brackets import depths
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
    words = [word for word in proof.words if step.start <= word.start < step.end]
    levels = list(depths(texts_of(words)))
    links = [place for place, word in enumerate(words) if word.text == "<;>" and not levels[place]]
    if "by" not in texts_of(words[: links[0]] if links else ()):  # Else they are an inner step's.
        yield from (
            proof.replaced(words[link - 1].end, step.end, "") for link in links[:_KEPT_LINKS]
        )


def is_vacuous(lean: str, check: Check) -> bool:
    """Whether the last theorem's hypotheses are quickly shown to contradict each other."""
    found, start = theorems(lean), opening(lean)
    if not start or texts_of(found[-1].signature[-1:]) == ["False"]:
        return False  # To derive a contradiction is then the very task.
    end = header_end(start)
    start = f"{start[:end]}\nset_option maxHeartbeats {_REFUTING_HEARTBEATS}\n{start[end:]}"
    attempts = (Attempt(f"{start}\n  intros\n  exfalso\n  {tactic}\n") for tactic in _REFUTERS)
    return any(check(attempt).valid for attempt in attempts)
