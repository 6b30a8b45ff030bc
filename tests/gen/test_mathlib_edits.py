import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leansieve.gen.mutants import mathlib_edits as edits
from leansieve.gen.mutants.breaking_edits import truncate
from leansieve.gen.mutants.mutating import mutants_of, mutants_of_all
from leansieve.gen.retrieval import ProofIndex, solved_theorem
from leansieve.recipes.schema import Mutants
from leansieve.syntax.tactics.proof import Proof
from leansieve.text.brackets import depths
from leansieve.text.lexer import code_tokens, texts_of

SOURCE = """import Mathlib
theorem t (a b : ℝ) (ha : 0 < a) (hb : 0 < b) : 2 ≤ (a ^ 2 + b ^ 2) / (a * b) := by
  have h : 0 < a * b := by
    positivity
  rw [le_div_iff₀ (by positivity)]
  nlinarith [sq_nonneg (a - b),
  mul_pos ha hb, sq_nonneg (a +
    b)]
  <;> linarith
"""


def test_a_step_runs_on_through_its_brackets_and_combinators():
    proof = Proof.of(SOURCE)
    starts = [proof.text(step).split()[0] for step in proof.steps]
    assert starts == ["have", "positivity", "rw", "nlinarith"]
    assert proof.text(proof.steps[-1]).endswith("b)]\n  <;> linarith")


@pytest.mark.parametrize("edit", edits.BREAKING | edits.HARMLESS, ids=lambda edit: edit.__name__)
def test_each_edit_changes_the_file_and_cuts_through_no_bracket(edit):
    results = set()
    for seed in range(40):
        try:
            results.add(edit(Proof.of(SOURCE), random.Random(seed)))
        except IndexError:
            continue
    assert results - {SOURCE}
    if edit is not truncate:  # Which stands for a reply that ran out of tokens.
        assert all(list(depths(texts_of(code_tokens(text))))[-1] == 0 for text in results)


def test_a_near_identical_statement_lends_its_proof():
    other = "import Mathlib\ntheorem u (a b : ℝ) (ha : 0 < a) (hb : 0 < b) : 2 ≤ a := by\n  bound\n"
    far = "theorem v (f : ℕ → ℕ) : f = f := by\n  rfl\n"
    index = ProofIndex.of(solved_theorem(text, text[-6:]) for text in (far, other, SOURCE))
    mutants = mutants_of_all([{"id": "t", "lean": SOURCE}], Mutants(borrowed=1), 0, index)
    ((text, lender),) = [(row["lean"], row["lender"]) for row in mutants]
    assert text.endswith("/ (a * b) := by\n  bound\n") and lender == "bound\n"


@given(st.integers(15, len(SOURCE)), st.text("[](), \na;<>", max_size=4), st.integers(0, 9))
def test_any_mathlib_text_can_be_mutated(place, inserted, seed):
    for text in (SOURCE[:place] + inserted, SOURCE[:place] + inserted + SOURCE[place:]):
        mutants = mutants_of({"id": "p", "lean": text}, Mutants(per_proof=10), seed)
        assert all(row["lean"] != text for row in mutants)
