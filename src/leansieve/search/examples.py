"""Training rows from a finished search: attempts for a verifier, and goals for a value model."""

import random
from collections.abc import Iterator
from typing import TypeVar

from leansieve.gen.attempts import attempt_row
from leansieve.records import Row
from leansieve.search.guidance import goal_opening, goal_text, indented
from leansieve.search.prover import Workbench
from leansieve.search.tree import Node, Tree, script
from leansieve.syntax.files.problem import Problem

Item = TypeVar("Item")

_ATTEMPTS_OF_A_KIND = 6
_GOALS_OF_A_KIND = 40
_TRIES_TO_GIVE_UP = 3
"""A goal that got fewer tactics than this says nothing by staying unproved."""


def _sample(items: list[Item], count: int, rng: random.Random) -> list[Item]:
    return rng.sample(items, min(count, len(items)))


def attempt_rows(
    row: Row, problem: Problem, tree: Tree, bench: Workbench, seconds: float
) -> Iterator[Row]:
    """Proofs, unfinished steps and failed steps, each as a file with the strict verdict on it.

    A goal below the root becomes a theorem of its own, whose `parent` is an attempt on the root.
    """
    rng, root = random.Random(tree.root.text), tree.root
    below = [n for n in tree.nodes.values() if n is not root and len(n.state.goals) == 1]
    proved = _sample([node for node in below if node.proof], _ATTEMPTS_OF_A_KIND // 2, rng)
    failed = _sample([n for n in below if n.failures and not n.proof], 2, rng)
    origin = row | {"statement": problem.statement}
    parent: Row = {}
    for place, node in enumerate([root, *proved, *failed]):
        opening = goal_opening(problem.context, node) if place else problem.opening
        statement, readable = f"{opening} sorry\n", not place
        for number, lines in enumerate(_tries(node, 2 if place else _ATTEMPTS_OF_A_KIND, rng)):
            lean = opening + indented("\n".join(lines)) if place else problem.file(lines)
            verdict = bench.check(lean, statement, seconds)
            readable = readable or verdict.valid or bench.check(statement, None).outcome == "sorry"
            if not readable:
                break  # Lean cannot always read back the goals that it prints.
            attempt = attempt_row(origin, f"@search-{place}-{number}", lean, "search")
            if place:
                attempt |= parent | {"statement": statement}
                attempt["problem"] = f"{attempt['problem']}@{place}"
            parent = parent or {"parent": attempt["id"]}
            yield attempt | verdict.fields(lean)


def _tries(node: Node, count: int, rng: random.Random) -> Iterator[list[str]]:
    if node.proof:
        yield [line for line, _ in script(node)]
    failed = [failure.tactic for failure in node.failures]
    unfinished = [edge.tactic for edge in node.edges if edge.children]
    for tactics, share in ((failed, count), (unfinished, count // 2)):
        yield from (tactic.split("\n") for tactic in _sample(tactics, share, rng))


def goal_rows(row: Row, problem: Problem, tree: Tree) -> Iterator[Row]:
    """`valid` says whether the search proved the goal. It is the search's label, not Lean's."""
    rng, nodes = random.Random(tree.root.text), list(tree.nodes.values())
    proved = [node for node in nodes if node.proof]
    given_up = [
        node
        for node in nodes
        if not node.proof and len(node.edges) + len(node.failures) >= _TRIES_TO_GIVE_UP
    ]
    chosen = _sample(proved, _GOALS_OF_A_KIND, rng) + _sample(given_up, _GOALS_OF_A_KIND, rng)
    origin = row | {"statement": problem.statement}
    for number, node in enumerate(chosen):
        example = attempt_row(origin, f"@goal-{number}", goal_text(node), "search")
        yield example | {"valid": node.proof is not None, "backend": "search"}
