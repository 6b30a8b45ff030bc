import pytest
from hypothesis import given
from hypothesis import strategies as st

from leansieve.gen.migration.obsolete_steps import obsolete_step
from leansieve.lean.verdict import Verdict
from leansieve.search.repair.faults import Failure, around_failing_tail, holes_for
from leansieve.search.repair.mending import Draft
from leansieve.text.lexer import Change, applied

CLAIM = "theorem t : p := by\n  "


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
        ("exact f (by simp) (by §use 1, 2)", "failed", "x"),
        ("obtain ⟨n, h⟩ : q := by\n    §simp\n  rfl", "failed", "obtain ⟨n, h⟩ : q := by\n    x\n  rfl"),
        ("cases n\n  case zero => §simp\n  rfl", "failed", "cases n\n  case zero => x\n  rfl"),
        ("cases n with\n  | a => §simp\n  | b => rfl", "", "cases n with\n  | a => x\n  | b => rfl"),
        ("have : q := §by\n    simp", "unsolved goals", "have : q := by\n    simp\n    x"),
        ("§nlinarith [f (by simp)]", "failed", "x"),
        ("{ simp §}\n  rfl", "unsolved goals", "x"),
    ],
)  # fmt: skip
def test_the_first_hole_is_the_smallest_step_that_fails(steps, error, filled):
    assert holes(steps, error)[0].filled(["x"], False) == CLAIM + filled


@pytest.mark.parametrize(
    ("steps", "mended"),
    [
        ("exact f (by simp; §rfl) h", "exact f (by simp) h"),
        ("exact ⟨by simp <;> §rfl, by omega⟩", "exact ⟨by simp, by omega⟩"),
        ("calc a = b := by simp; §rfl\n    _ = c := k", "calc a = b := by simp\n    _ = c := k"),
        ("have : q := (by\n    simp\n    §rfl)\n  omega", "have : q := (by\n    simp)\n  omega"),
    ],
)
def test_an_obsolete_step_is_found_inside_another(steps, mended):
    proof, _, verdict = failure(steps, "No goals to be solved")
    assert applied(proof.source, obsolete_step(proof.source, verdict)) == CLAIM + mended


def test_a_change_is_described_without_its_comments():
    source = f"{CLAIM}simp\n  -- Why not.\n  <;> rfl"
    draft = Draft(0, source).edited([Change(len(f"{CLAIM}simp"), len(source), "")])
    assert draft.changes == ("line 4: dropped `<;> rfl`",)


WORDS = ["by", "calc", "have", "show", ":=", "<;>", ";", "\n ", "\n   ", *"h:_,()⟨⟩[]·"]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=14), st.data())
def test_any_hole_lies_in_the_proof_and_can_be_opened(words, data):
    at = data.draw(st.integers(0, len(words) - 1))
    words[at] = f"§{words[at]}"
    for error in ("unsolved goals", "failed"):
        for hole in holes(f"exact {' '.join(words)} h", error):
            assert len(CLAIM) <= hole.start <= hole.end <= hole.block_end <= len(hole.proof.source)
            assert hole.opened().startswith(CLAIM) and "sorry" in hole.opened()
    found = failure(f"exact {' '.join(words)} h", "No goals to be solved")
    for change in (*around_failing_tail(found), *obsolete_step(found.proof.source, found.verdict)):
        assert len(CLAIM.rstrip()) <= change.start <= change.end <= len(found.proof.source)
