"""The search methods, on made-up graphs whose answer is known."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leansieve import SearchOptions
from leansieve.lean.worker.tactics import Step
from leansieve.search.guidance import Guidance
from leansieve.search.searcher import Search, Searcher
from leansieve.search.tree import Candidate


def state(number):
    goal = SimpleNamespace(signature=str(number), content=number, target=SimpleNamespace(text="p"))
    return SimpleNamespace(goals=(goal,), rename=None, number=number)


class Graph:
    """Both the policy and Lean. `moves[goal]` lists each tactic's subgoals, or None for an error."""

    rounds, declarations, tactics = 1, (), frozenset()

    def __init__(self, moves):
        self.moves, self.calls = moves, []

    def propose(self, node, *_):
        goal = node.state.number
        return [Candidate(f"{goal} {n}", 1 / (4 + n)) for n in range(len(self.moves[goal]))]

    def run(self, _, tactic, *__, apart):
        self.calls.append(tactic)
        goal, move = map(int, tactic.split())
        left = self.moves[goal][move]
        return Step(tactic, error="no") if left is None else Step(tactic, tuple(map(state, left)))

    def search(self, confirm=lambda _: None, **settings):
        options = SearchOptions(**settings)
        search = Search(Searcher(self, self, Guidance(options), options), state(0), "")
        return search.run(confirm, 20), search


@st.composite
def acyclic_moves(draw):
    def moves(goal):
        below = st.lists(st.integers(goal + 1, 7), min_size=goal < 3, max_size=3)
        return draw(st.lists(st.none() | below, max_size=4))

    return [moves(goal) for goal in range(7)] + [draw(st.sampled_from([[], [[]]]))]


METHODS = pytest.mark.parametrize("method", ["mcts", "best-first"])


@METHODS
@given(moves=acyclic_moves())
def test_it_finds_a_proof_exactly_when_there_is_one_and_asks_nothing_twice(method, moves):
    def provable(goal):
        return any(left is not None and all(map(provable, left)) for left in moves[goal])

    graph = Graph(moves)
    lines, search = graph.search(method=method)
    assert (lines is not None) == provable(0) != search.tree.root.dead
    assert len(set(graph.calls)) == len(graph.calls)


@METHODS
def test_loops_end_and_budgets_hold(method):
    lines, search = Graph([[[1], [0]], [[0], [1], [2]], [[1]]]).search(method=method)
    assert lines is None and search.tree.root.dead
    graph = Graph([[None] * 9 + [[]]])
    assert graph.search(method=method, lean_calls=4)[0] is None and len(graph.calls) == 4


@METHODS
def test_a_refused_proof_gives_way_to_another(method):
    def confirm(lines):
        return (lines.index("1 0"), "refused") if "1 0" in lines else None

    assert Graph([[[1]], [[], None, []]]).search(confirm, method=method)[0] == ["0 0", "1 2"]
