"""What the lexicon notes about each line: phrases to look up, and measures of its shape.

Shipped lexicons rest on all of it, `syntax/line_roles.py` included: a change needs a new lexicon format.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, islice, pairwise
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from .line_roles import LineRole, Words, Zone, line_roles

FAMILIES = ("name", "word", "pair", "argument", "goal", "line", "use", "fit", "order", "ending")
_ZONES = get_args(Zone)
_ENDINGS = ("file", "chain", "closes", "opens", "same")
_RELATIONS = ("∀", "∃", "↔", "→", "∨", "∧", "¬", "≠", "<", ">", "≤", "≥", "∈", "∣", "=")
_PUNCTUATION = frozenset("()[],:") | {":=", "by"}
MEASURES = 14 + len(_ZONES) + len(_ENDINGS)
_MAX_LINES = 400


@dataclass(frozen=True)
class LineFeatures:
    lines: NDArray[np.int32]
    """Each line's number in the source."""
    measures: NDArray[np.float32]
    phrases: NDArray[np.uint32]
    """Hashed, in the order of `slots`."""
    slots: NDArray[np.int32]
    """For each phrase, its line's place times the number of families, plus its family."""
    cut: bool
    """Whether the file has more lines than these."""
    source: str


def line_features(source: str) -> LineFeatures:
    found = line_roles(source)
    steps = list(islice(found, _MAX_LINES))
    measures, phrases, slots = [], [], []
    names_so_far: set[str] = set()
    lines_so_far: set[str] = set()
    for place, step in enumerate(steps):
        spelled = _spelled(step)
        names = {
            word for word in spelled if len(word) > 1 and (word[0].isalpha() or word[0] == ".")
        }
        line = " ".join(spelled)
        overlap, rewrites = _overlap(step), _rewrites(step)
        fit = f"{min(step.moves, 2)} {overlap // 0.25} {rewrites}"
        for family, texts in enumerate(_phrases(step, spelled, names - names_so_far, fit)):
            hashes = {zlib.crc32(text.encode(errors="replace"), family) for text in texts}
            phrases += sorted(hashes)
            slots += [place * len(FAMILIES) + family] * len(hashes)
        counts = (
            place, len(steps), len(steps) - place, len(spelled), len(names - names_so_far),
            step.depth, step.moves, len(step.goal), len(step.facts), len(_strangers(step)),
        )  # fmt: skip
        measures.append([
            *np.log1p(counts), line in lines_so_far, overlap, rewrites, bool(step.tactic),
            *(step.zone == zone for zone in _ZONES), *(step.ending == ending for ending in _ENDINGS),
        ])  # fmt: skip
        if step.zone != "guarded":
            names_so_far |= names
            lines_so_far.add(line)
    return LineFeatures(
        np.array([step.line for step in steps], np.int32),
        np.array(measures, np.float32).reshape(-1, MEASURES),
        np.array(phrases, np.uint32),
        np.array(slots, np.int32),
        next(found, None) is not None,
        source,
    )


def _phrases(
    step: LineRole, spelled: list[str], new_names: set[str], fit: str
) -> Sequence[Iterable[str]]:
    """One collection for each of `FAMILIES`."""
    tactic, zone = step.tactic, step.zone
    if zone == "guarded":
        return ()
    signs = {w for w in step.goal if len(w) > 3 or not w[0].isalnum() or w in "ℕℤℚℝℂ"}
    uses = [f"{before} {word}" for before, word in zip(["", *spelled], _typed(step), strict=False)]
    fits = fit, bool(_strangers(step)), f"{_relation(step.goal)} {step.moves}"
    return (
        new_names,
        (f"{zone == 'statement'} {word}" for word in spelled),
        map(" ".join, pairwise(["", *spelled, ""])),
        (f"{tactic} {word}" for word in spelled),
        (f"{tactic} {sign}" for sign in signs - _PUNCTUATION if tactic),
        [" ".join(spelled)],
        (f"{tactic} {use}" for use, is_local in zip(uses, step.local, strict=True) if is_local),
        (f"{tactic} {note}" for note in fits),
        [f"{step.previous} {tactic} {zone}", f"{step.previous} {tactic} {step.ending}"],
        [f"{zone} {tactic} {step.ending}", f"{step.parent} {tactic}"],
    )


def _spelled(step: LineRole) -> list[str]:
    """Without the file's own names and numbers, which mean nothing in another file."""
    return [
        "".join(word.partition(".")[1:]) or "_" if is_local else "0" if word[0].isdigit() else word
        for word, is_local in zip(step.words, step.local, strict=True)
    ]


def _typed(step: LineRole) -> list[str]:
    """Each word as the kind of fact that it names."""
    parts = (word.partition(".") for word in step.words)
    return [
        (_relation(step.facts[head]) if head in step.facts else "?") + dot + rest
        for head, dot, rest in parts
    ]


def _relation(claim: Words) -> str:
    return next((sign for sign in _RELATIONS if sign in claim), "value" if claim else "")


def _strangers(step: LineRole) -> set[str]:
    """Own names that are bound here, or else out of scope."""
    heads = {word.partition(".")[0] for word in compress(step.words, step.local)}
    return heads - step.facts.keys()


def _overlap(step: LineRole) -> float:
    """How nearly the best fact that the line cites is its goal."""
    goal = set(pairwise(["", *_bare(step.goal)]))
    cited = (set(pairwise(["", *_bare(claim)])) for claim in step.facts.values() if claim)
    return max((len(goal & pairs) / max(len(goal | pairs), 1) for pairs in cited), default=0.0)


def _rewrites(step: LineRole) -> int:
    """1 if the goal holds the left side of each equation cited, -1 if not, 0 without one."""
    goal = " ".join(["", *_bare(step.goal), ""])
    found = [
        " ".join(["", *_bare(claim[: claim.index("=")]), ""]) in goal
        for claim in step.facts.values()
        if _relation(claim) == "="
    ]
    return 2 * all(found) - 1 if found else 0


def _bare(claim: Words) -> list[str]:
    return [word for word in claim if word not in "()"]
