import time
from contextlib import closing

import psutil
import pytest

from leansieve import LeanOptions, LeansieveError, Proof, TacticError
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.worker.tactics import BadStatement, TacticSession

pytestmark = pytest.mark.heavy

SWAP = "theorem swap (p q : Prop) : p ∧ q → q ∧ p := by sorry\n"
SPIN = "def spin : Nat → Nat → Nat\n  | 0, a => a\n  | n + 1, a => spin n (spin n a)\n"


@pytest.fixture(scope="module")
def session():
    with closing(TacticSession(LeanOptions(), find_toolchain())) as opened:
        yield opened


def targets(step):
    return [[goal.target.text for goal in state.goals] for state in step.states]


def test_any_earlier_state_takes_another_tactic(session):
    (state,) = session.run(session.open(SWAP), "intro h", 5).states
    assert targets(session.run(state, "constructor", 5)) == [["q", "p"]]
    assert targets(session.run(state, "constructor", 5, apart=True)) == [["q"], ["p"]]
    assert "omega could not" in session.run(state, "omega", 5).error
    assert session.run(state, "exact ⟨h.2, h.1⟩", 5, apart=True).states == ()


def test_a_library_search_is_spelled_out(session):
    root = session.open("example (a b : Nat) : a.gcd b = b.gcd a := by sorry")
    assert session.run(root, "exact?", 120).tactic == "exact Nat.gcd_comm a b"


def test_goals_that_share_a_hole_stay_together(session):
    root = session.open("example : ∃ n : Nat, n > 1 ∧ n < 3 := by sorry")
    assert [len(s.goals) for s in session.run(root, "constructor", 5, apart=True).states] == [2]


@pytest.mark.parametrize(
    "tactic",
    [
        *("sorry", "admit", "intro h\nhave : False := sorry", "exact stub p q", "stop skip"),
        *("run_tac pure ()", "native_decide", "skip\n#exit", "intro h)", ""),
    ],
)
def test_a_sorry_own_code_and_broken_text_fail(session, tactic):
    root = session.open(SWAP.replace("swap", "stub") + SWAP)
    assert session.run(root, tactic, 5).error
    assert session.run(root, "intro h", 5).error is None


def test_a_tactic_that_ignores_heartbeats_is_stopped_and_its_state_survives(session):
    root = session.open(f"{SPIN}theorem t : True → spin 200 0 = 0 := by sorry")
    (state,) = session.run(root, "intro h", 5).states
    started = time.monotonic()
    assert "no answer within" in session.run(state, "decide +kernel", 0.3).error
    assert time.monotonic() - started < 60
    assert targets(session.run(state, "symm", 5)) == [["0 = spin 200 0"]]


def test_states_outlive_a_killed_worker(session):
    (state,) = session.run(session.open(SWAP), "intro ⟨_, _⟩", 5, apart=True).states
    _, second = session.run(state, "constructor", 5, apart=True).states
    for child in psutil.Process().children():
        if child.name().startswith("worker"):
            child.kill()
            child.wait()
    assert state.rename == "rename_i h h1"
    assert session.run(second, "exact h", 5, apart=True).error is None


def test_a_file_with_its_own_macro_opens(session):
    root = session.open(f'macro "flip!" : tactic => `(tactic| exact And.symm)\n{SWAP}')
    assert targets(session.run(root, "flip!", 5)) == [[]]


def test_stubs_and_bad_statements_are_named(session):
    session.open(
        "def f : Nat := sorry\ndef g := f + 1\ndef h : Nat := sorry\nexample : g = g := by sorry"
    )
    assert session.stubs == ("f",) and {own.name for own in session.declarations} == {"f", "g"}
    with pytest.raises(BadStatement, match="line 1"):
        session.open("theorem t : 1 = true := by sorry")


def test_a_proof_object_steps_undoes_and_finishes(tmp_path):
    with Proof(SWAP) as proof:
        start = proof.goals
        proof.run("intro ⟨_, _⟩")
        assert len(proof.run("constructor")) == 2 and "sorry" in proof.lean
        with pytest.raises(TacticError, match="sorry"):
            proof.run("sorry")
        assert len(proof.run(proof.hint()[0])) == 1 and len(proof.undo()) == 2
        assert proof.auto() and not proof.proved and proof.auto() and proof.proved
        proof.save(tmp_path / "a b.lean")
        assert (tmp_path / "a b.lean").read_text(encoding="utf-8") == proof.lean
        while proof.steps:
            proof.undo()
        assert proof.goals == start
        with pytest.raises(LeansieveError, match="no step"):
            proof.undo()


def test_closing_the_goals_is_not_enough():
    with Proof("axiom cheat : False\ntheorem t : 1 = 2 := by sorry") as proof:
        with pytest.raises(TacticError, match="axiom"):
            proof.run("exact cheat.elim")
        assert not proof.proved and proof.steps == []


def test_a_hint_outlasts_a_slow_start(monkeypatch):
    monkeypatch.setattr("leansieve.search.proof._HINT_SECONDS", 0)
    with Proof(SWAP) as proof:
        start = proof.goals
        assert proof.run(proof.hint()[0]) != start
