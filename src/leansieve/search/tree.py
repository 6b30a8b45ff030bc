"""The search graph. A node needs one of its edges proved, and an edge all of its children."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from leansieve.lean.worker.tactics import State

_PATIENCE = {"interval_cases": 2.5, "nlinarith [": 2.0, "exact?": 4.0, "have period ": 4.0}
"""These tactics get that many times the usual time. The first `exact?` also indexes the library."""


def patience_for(tactic: str) -> float:
    return max((times for sign, times in _PATIENCE.items() if sign in tactic), default=1.0)


class Failure(NamedTuple):
    tactic: str
    error: str


@dataclass
class Candidate:
    """A tactic that Lean has not been asked about."""

    tactic: str
    prior: float
    patience: float = 1.0
    """A multiple of the time limit for one tactic."""
    scored: bool = False
    is_exact: bool = False
    """It was worked out in full, so it fails only for lack of time."""


@dataclass(eq=False)
class Node:
    state: State
    history: tuple[str, ...]
    """The tactics on the path that first reached it."""
    value: float = 0.0
    """The estimate that it can be proved, before any tactic is tried."""
    visits: int = 0
    reward: float = 0.0
    waiting: list[Candidate] = field(default_factory=list)
    """The best one last."""
    rounds: int = 0
    """How often the policy was asked."""
    spent: bool = False
    """The policy has nothing more to offer."""
    edges: list["Edge"] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    parents: list["Edge"] = field(default_factory=list)
    proof: "Edge | None" = None
    dead: bool = False
    hopeless: str | None = None
    """Why no tactic was tried on it."""

    @property
    def text(self) -> str:
        return "\n".join(goal.signature for goal in self.state.goals)

    @property
    def content(self) -> object:
        return tuple(goal.content for goal in self.state.goals)

    def ancestors(self) -> list["Node"]:
        """Itself too."""
        found = {self: None}
        pending = [self]
        while pending:
            for edge in pending.pop().parents:
                if edge.parent not in found:
                    found[edge.parent] = None
                    pending.append(edge.parent)
        return list(found)


@dataclass(eq=False)
class Edge:
    parent: Node
    tactic: str
    prior: float
    children: tuple[Node, ...]
    renames: tuple[str | None, ...]
    """For each child, the `rename_i` that comes first."""
    visits: int = 0
    reward: float = 0.0
    refused: bool = False
    """The strict check of a finished proof failed here."""

    @property
    def dead(self) -> bool:
        return self.refused or any(child.dead for child in self.children)

    @property
    def unproved(self) -> list[Node]:
        return [child for child in self.children if child.proof is None]


class Tree:
    def __init__(self, root: State) -> None:
        self.root = Node(root, ())
        self.is_confirmed = False
        """Whether the root's proof has passed the strict check."""
        self.nodes = {self.root.text: self.root}

    def add(self, node: Node, tactic: str, prior: float, states: tuple[State, ...]) -> Edge | str:
        """The new step, or why it adds nothing."""
        fresh = [Node(state, (*node.history, tactic)) for state in states]
        above = {ancestor.content for ancestor in node.ancestors()}
        if any(child.content in above for child in fresh):
            is_same = any(child.content == node.content for child in fresh)
            return "it made no progress" if is_same else "it leads back to an earlier goal"
        children = tuple(self.nodes.setdefault(child.text, child) for child in fresh)
        for twin in node.edges:
            if twin.children == children and not twin.refused:
                return f"it leaves the same goals as `{twin.tactic}`"
        edge = Edge(node, tactic, prior, children, tuple(state.rename for state in states))
        node.edges.append(edge)
        for child in children:
            child.parents.append(edge)
        self.settle(node)
        return edge

    def settle(self, node: Node) -> None:
        """Marks a node proved or dead if it now is, and then those above it."""
        if node.proof or node.dead:
            return
        live = [edge for edge in node.edges if not edge.dead]
        node.proof = next((edge for edge in live if not edge.unproved), None)
        node.dead = node.spent and not node.waiting and not live
        if node.proof or node.dead:
            for edge in node.parents:
                self.settle(edge.parent)

    def give_up(self, node: Node, reason: str) -> None:
        node.spent, node.hopeless = True, reason
        self.settle(node)

    def refuse(self, edge: Edge, error: str) -> None:
        edge.refused = True
        edge.parent.failures.append(Failure(edge.tactic, error))
        above = edge.parent.ancestors()
        for node in above:
            node.proof = None
        for node in above:
            self.settle(node)


def script(node: Node) -> Iterator[tuple[str, Edge]]:
    """The lines of a proved node's proof, each with the step that it belongs to."""
    if node.proof is not None:
        yield from script_from(node.proof)


def script_from(edge: Edge) -> Iterator[tuple[str, Edge]]:
    yield from ((line, edge) for line in edge.tactic.split("\n"))
    for child, rename in zip(edge.children, edge.renames, strict=True):
        lines = [*([(rename, edge)] if rename else []), *script(child)]
        for number, (line, source_edge) in enumerate(lines):
            yield ("" if len(edge.children) == 1 else "  " if number else "· ") + line, source_edge
