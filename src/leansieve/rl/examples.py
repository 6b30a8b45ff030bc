"""One problem's attempts as rows for TRL's SFT and DPO trainers, in the prover's own words."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from leansieve.dataset.labels import kind_of, outcome_of
from leansieve.records import Json, Row
from leansieve.records.row import without
from leansieve.records.schema import theorem_of
from leansieve.syntax.files.declarations import statement_of
from leansieve.syntax.files.goals import with_sorry
from leansieve.syntax.replies.fences import FENCE
from leansieve.text.header import bare_code


def distinct(rows: Iterable[Row]) -> list[Row]:
    """The shortest first. Those that differ only in comments and layout count once."""
    found: dict[str, Row] = {}
    for row in sorted(rows, key=lambda row: row.get("round") or 0):
        found.setdefault(bare_code(row["lean"]), row)
    return [found[code] for code in sorted(found, key=len) if code]


def with_proof(row: Row, lean: str) -> Row:
    """The row with a tidied proof, in its reply too. A reply that cannot take the change is dropped."""
    old, reply = row["lean"], row.get("reply") or ""
    if lean == old:
        return row
    start = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, lean, strict=False)))
    # As much of the unchanged text as the reply holds, so that no prose is taken for the proof.
    for begin in (max(0, start - lead) for lead in (40, 10, 0)):
        before, found, after = reply.rpartition(old[begin:].rstrip() or old)
        if found and (after.lstrip().startswith(FENCE) or not after.strip()):
            return row | {"lean": lean, "reply": before + lean[begin:].rstrip() + after}
    return without(row, ["reply"]) | {"lean": lean}


class Examples:
    def __init__(self, attempts: list[Row], cap: int | None) -> None:
        valid = [row for row in attempts if outcome_of(row) == "valid"]
        first = (valid or attempts)[0]
        self.name = theorem_of(first)
        self.statement = with_sorry(first.get("statement") or statement_of(first["lean"]) or "")
        self.proofs = distinct(valid)[:cap]
        # A time-out, or an error in the claim, does not show that a proof is the worse one.
        failed = (r for r in attempts if r.get("valid") is False and outcome_of(r) != "timeout")
        accepted = {bare_code(row["lean"]) for row in valid}
        failures = distinct(row for row in failed if kind_of(row) != "statement")
        self.failures = [row for row in failures if bare_code(row["lean"]) not in accepted]
        self.flags: Json = {}

    def rows(self, kind: str, chat: bool) -> Iterator[Json]:
        shared = {"problem": self.name, "statement": self.statement, **self.flags}
        # Both sides of a pair must answer one prompt. Ours fits every failure.
        rivals: dict[str, list[str]] = defaultdict(list)
        for row in self.failures if kind == "preference" else ():
            rivals[""].append(_fenced(row["lean"]))
            if _has_own_words(row):
                rivals[str(row["prompt"])].append(row["reply"])
        unused: dict[str, list[str]] = {}
        for proof in self.proofs:
            is_own = _has_own_words(proof) and (kind == "sft" or str(proof["prompt"]) in rivals)
            key, answer = (
                (str(proof["prompt"]), proof["reply"]) if is_own else ("", _fenced(proof["lean"]))
            )
            asked = (
                proof["prompt"]
                if is_own
                else f"Complete this Lean 4 code:\n\n{_fenced(self.statement)}\n\n"
            )
            texts = {"completion": answer}
            if kind == "preference":
                unused[key] = unused.get(key) or sorted(rivals[key], key=len)
                texts = {"chosen": answer, "rejected": _taken_nearest(unused[key], len(answer))}
            turns = {name: _turn("assistant", text, chat) for name, text in texts.items()}
            yield {"prompt": _turn("user", asked, chat), **turns, **shared}


def _has_own_words(row: Row) -> bool:
    return bool(row.get("prompt") and row.get("reply") and isinstance(row["reply"], str))


def _turn(role: str, text: str | list[Json], chat: bool) -> str | list[Json]:
    return [{"role": role, "content": text}] if chat and isinstance(text, str) else text


def _taken_nearest(texts: list[str], length: int) -> str:
    """Takes the text nearest to that length, so that a prover cannot learn length alone.

    `texts` are sorted by their length.
    """
    above = bisect_left(texts, length, key=len)
    neighbours = range(max(above - 1, 0), min(above + 1, len(texts)))
    return texts.pop(min(neighbours, key=lambda place: abs(len(texts[place]) - length)))


def _fenced(lean: str) -> str:
    return f"```lean4\n{lean.strip()}\n```"
