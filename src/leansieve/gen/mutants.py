"""Near misses of a proof, and harmless rewrites of it."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator

from leansieve.gen import mathlib_edits
from leansieve.gen.attempts import attempt_row
from leansieve.gen.breaking_edits import BREAKING, Edit, change_statement
from leansieve.gen.harmless_edits import HARMLESS
from leansieve.recipes.schema import Mutants
from leansieve.records import Row
from leansieve.syntax.binders import bound_names
from leansieve.syntax.declarations import statement_of
from leansieve.syntax.header import imports_end
from leansieve.syntax.proof import Proof
from leansieve.system import digest
from leansieve.system.parallel import chunks, mapped

_TRIES_PER_MUTANT = 8
_PARENTS_COMPARED = 4096
_BORROWING_WEIGHT = 3


def mutants_of_all(parents: Iterable[Row], settings: Mutants, seed: int) -> Iterator[Row]:
    def with_neighbours() -> Iterator[tuple[Row, Proof | None]]:
        for chunk in chunks(parents, _PARENTS_COMPARED):
            neighbours = _neighbours([row["lean"] for row in chunk if _uses_mathlib(row["lean"])])
            yield from ((parent, neighbours.get(parent["lean"])) for parent in chunk)

    def mutate(pair: tuple[Row, Proof | None]) -> list[Row]:
        return list(mutants_of(pair[0], settings, seed, pair[1]))

    return (mutant for _, mutants in mapped(mutate, with_neighbours()) for mutant in mutants)


def _uses_mathlib(source: str) -> bool:
    return "Mathlib" in source[: imports_end(source)]


def _neighbours(sources: Iterable[str]) -> dict[str, Proof]:
    """For each file, the proof of another claim that binds the same names and starts most alike."""
    claims: dict[tuple[str, ...], dict[str, list[Proof]]] = defaultdict(lambda: defaultdict(list))
    for proof in filter(None, map(Proof.of, sources)):
        signature = proof.theorem.signature
        claim = " ".join(word.text for word in signature)
        claims[tuple(bound_names(signature))][claim].append(proof)
    found: dict[str, Proof] = {}
    for alike in claims.values():
        ordered = [alike[claim] for claim in sorted(alike)]
        for place, proofs in enumerate(ordered if len(ordered) > 1 else ()):
            found |= {proof.source: ordered[place - 1 if place else 1][0] for proof in proofs}
    return found


def _edits(proof: Proof, neighbour: Proof | None) -> tuple[dict[Edit, float], dict[Edit, float]]:
    """The harmless edits and the breaking ones."""
    if not _uses_mathlib(proof.source):
        return HARMLESS, BREAKING
    if neighbour is None:
        return mathlib_edits.HARMLESS, mathlib_edits.BREAKING

    def borrow_proof(target: Proof, _: random.Random) -> str:
        borrowed = neighbour.source[neighbour.theorem.signature_end : neighbour.theorem.end]
        return target.replaced(target.theorem.signature_end, target.theorem.end, borrowed)

    return mathlib_edits.HARMLESS, mathlib_edits.BREAKING | {borrow_proof: _BORROWING_WEIGHT}


def mutants_of(
    parent: Row, settings: Mutants, seed: int, neighbour: Proof | None = None
) -> Iterator[Row]:
    """Breaking edits start from the harmless rewrites as often as from the original, so that a
    rewrite's traces say nothing about the verdict."""
    proof = Proof.of(parent["lean"])
    if proof is None:
        return
    rng = random.Random(f"{seed} {parent['id']}")
    rewrites, breaking = _edits(proof, neighbour)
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
