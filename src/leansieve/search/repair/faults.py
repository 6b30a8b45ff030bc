"""From Lean's verdict on an attempt to the places where it could be mended."""

from collections.abc import Iterator
from typing import NamedTuple, Self

from leansieve.lean.verdict import Verdict
from leansieve.syntax.holes import Hole, links_of, steps_around
from leansieve.syntax.inline import inline_step
from leansieve.syntax.inner_holes import argument, inline_block, term_proof
from leansieve.syntax.proof import Proof, Step
from leansieve.text.brackets import length_before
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
    later = [word for word in proof.words if word.start >= place]
    # `show … by` is blamed for the goals that its block leaves.
    if texts_of(later[:1]) == ["show"] and (verdict.error or "").startswith(_GOALS_LEFT):
        place = next((word.start for word in later[length_before(texts_of(later), "by") :]), place)
    return min(place, proof.theorem.end) if place >= proof.theorem.proof[1].start else None


def around_failing_tail(failure: Failure) -> Iterator[Change]:
    """For `first <;> second <;> third` that fails in `second`: to only try the rest, or to stop before it.

    After a split into many cases, the rest often closes all but a few.
    """
    proof, place, verdict = failure
    for whole in steps_around(proof, place)[:1] if verdict.outcome == "error" else ():
        step = inline_step(proof, whole, place)
        # In a step with cases, a `<;>` of one case has no hold on the next.
        if any(step.start < own.start <= place for own in proof.steps):
            return
        parts = links_of(proof, step)
        kept = [part for part in parts if part[-1].end <= place]
        if not (kept and (tail := parts[len(kept) :])):
            return
        texts = dict.fromkeys(
            " ".join(proof.code[own[0].start : own[-1].end].split()) for own in tail
        )
        splits = any(word.text in _SPLITTING for part in kept for word in part)
        if (splits or len(texts) > 1) and "try" not in texts_of(tail[0]):
            tried = "".join(f" <;> (try {text})" for text in texts)
            yield Change(kept[-1][-1].end, step.end, tried)
        yield Change(kept[-1][-1].end, step.end, "")


def holes_for(failure: Failure) -> Iterator[Hole]:
    """The smallest first: parts of the failing step, that step, the start of its block, and so on."""
    proof, place, verdict = failure
    around, error = steps_around(proof, place), verdict.error or ""
    block = inline_block(proof, around[0], place) if around else None
    if error.startswith(_GOALS_LEFT) and not block and (inner := _opened_at(proof, place)):
        yield Hole.after(proof, inner)
        around = [inner, *around]
    elif around:
        is_argument = error.startswith("Application type mismatch")
        wrong = argument(proof, around[0], place) if is_argument else None
        yield from filter(None, (wrong, block, term_proof(proof, around[0], place)))
    elif proof.steps:
        around = [step for step in proof.steps if step.start <= place][-1:]
    for step in around:
        yield Hole.at(proof, step)
        first = next(
            own
            for own in proof.steps
            if (own.column, own.block_end) == (step.column, step.block_end)
        )
        if first != step and first != proof.steps[0]:
            yield Hole(proof, first.start, first.block_end, first.block_end)


def _opened_at(proof: Proof, place: int) -> Step | None:
    """The first step of the block that the `by`, `·` or `=>` at `place` opens."""
    step = next((step for step in proof.steps if step.start > place), None)
    is_first = step and proof.code[: step.start].rstrip().endswith(("by", "·", ".", "=>"))
    return step if is_first else None


def enclosing_have(proof: Proof, place: int) -> Step | None:
    return next((s for s in steps_around(proof, place) if proof.text(s).startswith("have ")), None)
