"""The search methods, on made-up graphs whose answer is known."""

from types import SimpleNamespace

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from leansieve.search.rules.equations import parsed, solve

from leansieve import SearchOptions
from leansieve.lean.worker.tactics import Step
from leansieve.search.guidance import Guidance
from leansieve.search.searcher import Search, Searcher
from leansieve.search.theorems import problem_in
from leansieve.search.tree import Candidate
from leansieve.syntax.replies.fences import steps_in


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


@given(st.lists(st.integers(0, 9), min_size=3, max_size=3))
def test_a_solved_witness_satisfies_its_equation(numbers):
    a, b, c = numbers
    left = f"(x + {a}) * ({b} * f y - x ^ 2 + {c})"
    root = solve(f"{left} = (x + {a}) * k", "k", [])
    assert sympy.expand(parsed(left) - parsed(f"(x + {a}) * ({root})")) == 0


def test_a_witness_uses_the_equations_at_hand():
    assert solve("a ^ (n + 1) - 1 = (a - 1) * k", "k", ["a ^ n - 1 = (a - 1) * j"]) == "a ^ n + j"
    assert solve("a = b * k", "k", []) is None is solve("a = k * k", "k", [])


@given(st.text(alphabet="ak 012+-*/%^()=[", max_size=24))
def test_the_solver_takes_any_text(text):
    assert isinstance(solve(text, "k", [text]), str | None)


@pytest.mark.parametrize(
    ("reply", "steps"),
    [
        ("<think>```lean\nno\n```</think>Try:\n```lean4\nomega -- easy\n```", ["omega"]),
        ("  intro h\n  simp\n```", ["intro h\nsimp", "intro h"]),
        (
            "```lean\nexample : p := by\n  cases h with\n  | a => rfl\n```",
            ["cases h with\n| a => rfl"],
        ),
        ("`by simp`", ["simp"]),
        ("", []),
    ],
)
def test_steps_in_a_reply(reply, steps):
    assert steps_in(reply) == steps


def test_an_indented_theorem_keeps_its_column():
    problem = problem_in("section\n  theorem a : p := sorry\n  theorem b : q := sorry\n")
    assert problem.file(["rfl"]) == "section\n  theorem b : q := by\n    rfl\n"


def test_earlier_unproved_theorems_leave_the_file():
    problem = problem_in(
        "namespace N\r\ndef k := [1]\r\n"
        "set_option maxRecDepth 9 in\n/-- Open. -/\n@[simp] private theorem a : k = k := sorry\n"
        "theorem b : k = k := a\ntheorem c : True := trivial\n"
        "/-- Mine. -/\ntheorem d : True := by\n  sorry\nend N\n"
    )
    assert problem.context == "namespace N\ndef k := [1]\ntheorem c : True := trivial\n"
    assert problem.file(["trivial"]).endswith("theorem d : True := by\n  trivial\n\nend N\n")


@given(
    st.lists(
        st.sampled_from(
            ["theorem t", ":", "p", ":= by", "sorry", "in", "]", "@[", "\n", "/--", "-/"]
        )
    )
)
def test_any_file_with_a_theorem_gives_a_problem(words):
    assert problem_in("example : q := sorry\n" + " ".join(words)).opening.endswith(":= by")
