import pytest
from hypothesis import given
from hypothesis import strategies as st

from leansieve.gen.migration.obsolete_steps import obsolete_step
from leansieve.lean.verdict import Verdict
from leansieve.search.repair.faults import Failure, around_failing_tail, holes_for
from leansieve.search.repair.mending import Draft
from leansieve.text.lexer import Change

CLAIM = "theorem t : p := by\n  "
MISMATCH = "Application type mismatch: The argument"


def failure(steps, error="failed"):
    """`§` marks where Lean reports the error."""
    *above, before = (CLAIM + steps).partition("§")[0].split("\n")
    verdict = Verdict("error", error, len(above) + 1, error_column=len(before))
    return Failure.of(CLAIM + steps.replace("§", ""), verdict)


def holes(steps, error="failed"):
    return list(holes_for(failure(steps, error)))


@pytest.mark.parametrize(
    ("steps", "error", "filled"),
    [
        ("exact f a §h.1 b", MISMATCH, "exact f a (by x) b"),
        ("exact f §(g h).le", MISMATCH, "exact f (by x)"),
        ("exact ⟨§g h, k⟩", MISMATCH, "exact ⟨(by x), k⟩"),
        ("exact f (by simp) (by §use 1, 2)", "failed", "exact f (by simp) (by x)"),
        ("rw [f (§by simp : a < b)]", "unsolved goals", "rw [f (by x : a < b)]"),
        ("exact f (by have h : q := k; §simp)", "failed", "exact f (by x)"),
        ("obtain ⟨n, h⟩ : q := by §simp", "failed", "obtain ⟨n, h⟩ : q := by x"),
        ("have : q := calc r := §h\n    _ := k", "failed", "have : q := calc r := by x\n    _ := k"),
        ("calc a = b := h\n    _ = c := by §simp", "failed", "calc a = b := h\n    _ = c := by x"),
        ("have : q := §by\n    simp", "unsolved goals", "have : q := by\n    simp\n    x"),
        ("§nlinarith [f (by simp)]", "failed", "x"),
        ("rw [§show a = b by simp]\n  rfl", "unsolved goals", "rw [show a = b by x]\n  rfl"),
        ("{ simp §}\n  rfl", "unsolved goals", "x"),
        ("exact f (by\n    have := by §simp\n    rfl)", "failed", "exact f (by\n    have := by x\n    rfl)"),
    ],
)  # fmt: skip
def test_the_first_hole_is_the_smallest_part_that_fails(steps, error, filled):
    assert holes(steps, error)[0].filled(["x"], False) == CLAIM + filled


def test_new_lines_in_a_calc_lie_further_right_than_its_next_step():
    (hole, *_) = holes("calc a = b := by §simp\n       _ = c := k")
    assert hole.filled(["x", "y"], False).endswith("by\n         x\n         y\n       _ = c := k")


@pytest.mark.parametrize(
    ("steps", "error", "accepted"),
    [
        ("exact f (by intro h; §simp; rfl)", "failed", "intro h"),
        ("exact f (§by\n    intro h\n    simp)", "unsolved goals", "intro h\nsimp"),
        ("exact f (by §simp)", "failed", ""),
    ],
)
def test_a_hole_in_brackets_knows_the_tactics_that_lean_accepted(steps, error, accepted):
    assert holes(steps, error)[0].accepted.strip() == accepted


def test_a_change_is_described_without_its_comments():
    source = f"{CLAIM}simp\n  -- Why not.\n  <;> rfl"
    draft = Draft(0, source).edited([Change(len(f"{CLAIM}simp"), len(source), "")])
    assert draft.changes == ("line 4: dropped `<;> rfl`",)


WORDS = ["by", "calc", "have", "show", ":=", "<;>", ";", "\n ", "\n   ", *"h:_,()⟨⟩[]·"]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=14), st.data())
def test_any_hole_lies_in_the_proof_and_can_be_opened(words, data):
    at = data.draw(st.integers(0, len(words) - 1))
    words[at] = f"§{words[at]}"
    for error in (MISMATCH, "unsolved goals", "failed"):
        for hole in holes(f"exact {' '.join(words)} h", error):
            assert len(CLAIM) <= hole.start <= hole.end <= hole.block_end <= len(hole.proof.source)
            assert hole.opened().startswith(CLAIM) and "sorry" in hole.opened()
    found = failure(f"exact {' '.join(words)} h", "No goals to be solved")
    for change in (*around_failing_tail(found), *obsolete_step(found.proof.source, found.verdict)):
        assert len(CLAIM.rstrip()) <= change.start <= change.end <= len(found.proof.source)
