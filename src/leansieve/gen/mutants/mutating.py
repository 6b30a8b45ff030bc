"""Near misses of a proof, and harmless rewrites of it."""

import random
from collections.abc import Iterable, Iterator

from leansieve.gen.attempts import attempt_row
from leansieve.gen.mutants import mathlib_edits
from leansieve.gen.mutants.borrowing import borrowed_attempts
from leansieve.gen.mutants.breaking_edits import BREAKING, Edit, change_statement
from leansieve.gen.mutants.fragments import fragment_of
from leansieve.gen.mutants.harmless_edits import HARMLESS
from leansieve.gen.retrieval import ProofIndex
from leansieve.recipes.schema import Mutants
from leansieve.records import Row
from leansieve.syntax.files.declarations import statement_of
from leansieve.syntax.tactics.proof import Proof
from leansieve.system import digest
from leansieve.system.parallel import mapped
from leansieve.text.header import imports_end

_TRIES_PER_MUTANT = 8


def mutants_of_all(
    parents: Iterable[Row], settings: Mutants, seed: int, lenders: ProofIndex | None = None
) -> Iterator[Row]:
    def mutate(parent: Row) -> list[Row]:
        return list(mutants_of(parent, settings, seed))

    for parent, mutants in mapped(mutate, parents):
        yield from mutants
        yield from borrowed_attempts(parent, lenders, settings.borrowed) if lenders else ()


def _edits(source: str) -> tuple[dict[Edit, float], dict[Edit, float]]:
    """The harmless edits and the breaking ones."""
    if "Mathlib" in source[: imports_end(source)]:
        return mathlib_edits.HARMLESS, mathlib_edits.BREAKING
    return HARMLESS, BREAKING


def mutants_of(parent: Row, settings: Mutants, seed: int) -> Iterator[Row]:
    """Breaking edits start from the harmless rewrites as often as from the original, so that a
    rewrite's traces say nothing about the verdict."""
    proof = Proof.of(parent["lean"])
    if proof is None:
        return
    rng = random.Random(f"{seed} {parent['id']}")
    rewrites, breaking = _edits(proof.source)
    texts, starts = {parent["lean"]}, [proof]
    harmless = sum(rng.random() < settings.harmless_share for _ in range(settings.per_proof))
    for number in range(settings.per_proof):
        is_harmless = number < harmless
        start = proof if is_harmless else starts[(number - harmless) % len(starts)]
        for _ in range(_TRIES_PER_MUTANT):
            edit, text = _apply(rewrites if is_harmless else breaking, start, rng)
            if text not in texts:
                texts.add(text)
                if is_harmless and (rewritten := Proof.of(text)):
                    starts.append(rewritten)
                yield _row(parent, edit, text, len(texts) - 1)
                break
    if rng.random() < settings.fragments:
        kind, text = fragment_of(parent["lean"], rng)
        row = attempt_row(parent, "~fragment", text, "mutant")
        row.pop("statement", None)  # It is judged by its text, and attempts nothing.
        yield row | {"parent": parent["id"], "mutation": kind}


def _apply(edits: dict[Edit, float], proof: Proof, rng: random.Random) -> tuple[Edit, str]:
    edit = rng.choices(list(edits), list(edits.values()))[0]
    try:
        return edit, edit(proof, rng)
    except IndexError:
        return edit, proof.source


def _row(parent: Row, edit: Edit, text: str, number: int) -> Row:
    row = attempt_row(parent, f"~{number}", text, "mutant")
    row |= {"parent": parent["id"], "mutation": edit.__name__}
    if edit is change_statement:
        # Another theorem, which may well be true: it is judged as itself.
        row["statement"] = statement_of(text) or ""
        row["problem"] = f"{row['problem']}~{digest(row['statement'])[:6]}"
    return row
