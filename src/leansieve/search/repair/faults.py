"""From Lean's verdict on an attempt to the places where it could be mended."""

from collections.abc import Iterator
from typing import NamedTuple, Self

from leansieve.lean.verdict import Verdict
from leansieve.syntax.tactics.holes import Hole
from leansieve.syntax.tactics.proof import Proof, Step
from leansieve.text.lexer import Change, texts_of
from leansieve.text.lines import line_start

_GOALS_LEFT = "unsolved goals"
_REFUSED_WORDS = {"sorry": ("sorry", "admit"), "axiom": ("native_decide",)}
_SPLITTING = frozenset({
    *("interval_cases", "fin_cases", "cases", "cases'", "rcases", "by_cases", "split_ifs"),
    *("constructor", "induction", "induction'", "refine", "refine'", "apply"),
})  # fmt: skip


class Failure(NamedTuple):
    proof: Proof
    place: int
    verdict: Verdict

    @classmethod
    def of(cls, lean: str, verdict: Verdict) -> Self | None:
        proof = Proof.of(lean)
        place = proof and _failing_place(proof, verdict)
        return cls(proof, place, verdict) if proof and place else None


def _failing_place(proof: Proof, verdict: Verdict) -> int | None:
    """An offset in the proof. Lean blames a proof that breaks off on the end of the file."""
    if refused := _REFUSED_WORDS.get(verdict.outcome):
        return next((word.start for word in proof.words if word.text in refused), None)
    if verdict.outcome != "error" or not verdict.error_line:
        return None
    place = line_start(proof.source, verdict.error_line) + (verdict.error_column or 0)
    return min(place, proof.theorem.end) if place >= proof.theorem.proof[1].start else None


def around_failing_tail(failure: Failure) -> Iterator[Change]:
    """For `first <;> second <;> third` that fails in `second`: to only try the rest, or to stop before it.

    After a split into many cases, the rest often closes all but a few.
    """
    proof, place, verdict = failure
    for step in proof.steps_around(place, inline=True)[:1] if verdict.outcome == "error" else ():
        # In a step with cases, a `<;>` of one case has no hold on the next.
        if any(step.start < inner.start <= place for inner in proof.steps):
            return
        parts = step.links
        kept = [part for part in parts if part[-1].end <= place]
        if not (kept and (tail := parts[len(kept) :])):
            return
        texts = dict.fromkeys(
            " ".join(proof.code[link[0].start : link[-1].end].split()) for link in tail
        )
        splits = any(word.text in _SPLITTING for part in kept for word in part)
        if (splits or len(texts) > 1) and "try" not in texts_of(tail[0]):
            tried = "".join(f" <;> (try {text})" for text in texts)
            yield Change(kept[-1][-1].end, step.end, tried)
        yield Change(kept[-1][-1].end, step.end, "")


def holes_for(failure: Failure) -> Iterator[Hole]:
    """The smallest comes first: the failing step, the whole of its block, and so on outwards."""
    proof, place, verdict = failure
    around = proof.steps_around(place)
    if (verdict.error or "").startswith(_GOALS_LEFT) and (inner := _opened_at(proof, place)):
        yield Hole.after(proof, inner)
        around = [inner, *around]
    for step in around or [step for step in proof.steps if step.start <= place][-1:]:
        yield Hole.at(proof, step)
        if step.block_start not in (step.start, proof.steps[0].start):
            yield Hole(proof, step.block_start, step.block_end, step.block_end)


def _opened_at(proof: Proof, place: int) -> Step | None:
    """The first step of the block that the `by`, `·` or `=>` at `place` opens."""
    step = next((step for step in proof.all_steps if step.start > place), None)
    return step if step and step.start == step.block_start and not step.is_inline else None


def enclosing_have(proof: Proof, place: int) -> Step | None:
    return next((s for s in proof.steps_around(place) if s.words[0].text == "have"), None)
