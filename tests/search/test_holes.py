import pytest
from hypothesis import given
from hypothesis import strategies as st

from leansieve.lean.verdict import Verdict
from leansieve.search.repair.faults import Failure, holes_for
from leansieve.syntax.proof import Proof

CLAIM = "theorem t : p := by\n  "
MISMATCH = "Application type mismatch: The argument"


def holes(steps, error="failed"):
    """`§` marks where Lean reports the error."""
    source = CLAIM + steps.replace("§", "")
    verdict = Verdict("error", error)
    return list(holes_for(Failure(Proof.of(source), len(CLAIM) + steps.index("§"), verdict)))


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
    ],
)  # fmt: skip
def test_the_first_hole_is_the_smallest_part_that_fails(steps, error, filled):
    assert holes(steps, error)[0].filled(["x"], False) == CLAIM + filled


def test_new_lines_in_a_calc_lie_further_right_than_its_next_step():
    (hole, *_) = holes("calc a = b := by §simp\n       _ = c := k")
    assert hole.filled(["x", "y"], False).endswith("by\n         x\n         y\n       _ = c := k")


WORDS = ["by", "calc", "have", ":=", "\n ", "\n   ", *"h:_,()⟨⟩[]·"]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=14), st.data())
def test_any_hole_lies_in_the_proof_and_can_be_opened(words, data):
    at = data.draw(st.integers(0, len(words) - 1))
    words[at] = f"§{words[at]}"
    for error in (MISMATCH, "unsolved goals", "failed"):
        for hole in holes(f"exact {' '.join(words)} h", error):
            assert len(CLAIM) <= hole.start <= hole.end <= hole.block_end <= len(hole.proof.source)
            assert hole.opened().startswith(CLAIM) and "sorry" in hole.opened()
