"""Finds a step of an old proof that fails only because today's tactics do more."""

import re
from collections.abc import Iterator

from leansieve.lean.verdict import Verdict
from leansieve.syntax.tactics.proof import Proof
from leansieve.text.brackets import split_once
from leansieve.text.lexer import Change, Words
from leansieve.text.lines import line_start

_NO_GOALS = re.compile(r"no goals", re.IGNORECASE)
_NO_PROGRESS = re.compile(r".*made no progress")
_IDLE_PLACE = re.compile(r".*made no progress (?:at `(\S+)`|on the goal)")
_AT_SEVERAL = re.compile(r"(norm_num\b[^\n]*) at (\S+(?: +\S+)+)")
_CLEARS_DENOMINATORS = re.compile(r"(rw|apply|refine'?) .*(div_l[et]|l[et]_div|div_eq|eq_div)")


def obsolete_step(source: str, verdict: Verdict) -> Iterator[Change]:
    """Removes the failing tactic, if an earlier one has already done its work."""
    proof, error = Proof.of(source), verdict.error or ""
    if proof is None or not verdict.error_line or verdict.error_column is None:
        return
    place = line_start(source, verdict.error_line) + verdict.error_column
    if not (around := proof.steps_around(place, inline=True)):
        return
    step, parts = around[0], around[0].links
    if (index := sum(part[0].start <= place for part in parts) - 1) < 0:
        return
    start, end = parts[index][0].start, parts[index][-1].end
    is_finished = bool(_NO_GOALS.match(error)) and start == place
    # `field_simp` used to leave an inequality's denominators to the next step.
    is_cleared = "field_simp" in proof.code[:start] and _CLEARS_DENOMINATORS.match(source, start)
    if not (is_finished or is_cleared or (_NO_PROGRESS.match(error) and start == place)):
        return
    if is_finished and (apart := _place_by_place(source[start:end])):
        yield Change(start, end, apart)
    elif idle := _idle_place(parts[index], error):
        yield idle
    elif is_finished and index == 0:
        yield Change(*proof.removal(step, with_rest=True))
    elif index + 1 < len(parts) and not is_finished:
        yield Change(start, parts[index + 1][0].start, "")
    elif index:
        yield Change(parts[index - 1][-1].end, step.end if is_finished else end, "")
    else:
        yield Change(*proof.removal(step))


def _idle_place(tactic: Words, error: str) -> Change | None:
    """`field_simp at h k` fails if it can do nothing at `h`, however much it does at `k`."""
    places = split_once(tactic, "at")[1] or ()
    if len(places) < 2 or not (found := _IDLE_PLACE.match(error)):
        return None
    pairs = zip(tactic[-len(places) - 1 :], places, strict=False)
    idle = (
        Change(before.end, place_name.end, "")
        for before, place_name in pairs
        if place_name.text == (found[1] or "⊢")
    )
    return next(idle, None)


def _place_by_place(tactic: str) -> str | None:
    """`norm_num at h ⊢` used to stop once `h` closed the goal. Now it goes on, and finds none."""
    if not (found := _AT_SEVERAL.fullmatch(tactic)):
        return None
    parts = (
        found[1] if place_name == "⊢" else f"{found[1]} at {place_name}"
        for place_name in found[2].split()
    )
    return " <;> ".join(f"(try {part})" for part in parts)
