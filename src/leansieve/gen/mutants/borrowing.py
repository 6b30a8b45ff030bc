"""Imitates a prover's failures: it tries on one theorem what has worked on similar ones.

Unlike an edit, a borrowed proof has the length and the style of a real attempt.
"""

import textwrap
from collections.abc import Iterator
from itertools import islice

from leansieve.gen.attempts import attempt_row
from leansieve.gen.retrieval import ProofIndex, fitted, sequent_of
from leansieve.records import Row
from leansieve.syntax.tactics.proof import Proof

_LOOKED_AT = 200


def borrowed_attempts(parent: Row, index: ProofIndex, count: int) -> Iterator[Row]:
    proof = Proof.of(parent["lean"])
    if proof is None:
        return
    theorem = proof.theorem
    goal = sequent_of(theorem.signature)

    def attempts() -> Iterator[tuple[str, str]]:
        # One proof of each claim, and none of this one's own.
        claims, texts = {goal}, {parent["lean"]}
        for _, solved in index.nearest(goal, _LOOKED_AT):
            steps = textwrap.indent(fitted(solved, goal), "  ")
            text = proof.replaced(theorem.signature_end, theorem.end, f" := by\n{steps}")
            if solved.goal not in claims and text not in texts:
                claims.add(solved.goal)
                texts.add(text)
                yield text, solved.group

    for number, (text, group) in enumerate(islice(attempts(), count)):
        row = attempt_row(parent, f"~borrowed-{number}", text, "mutant")
        yield row | {"parent": parent["id"], "mutation": "borrow_proof", "lender": group}
