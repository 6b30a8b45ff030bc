import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import read_rows, write_rows

import leansieve
from leansieve.gen.mutants import breaking_edits as edits
from leansieve.gen.mutants.harmless_edits import HARMLESS
from leansieve.gen.mutants.mutating import mutants_of
from leansieve.recipes.schema import Mutants
from leansieve.sources.builtin import builtin_rows, templates
from leansieve.syntax.tactics.proof import Proof

COMMENT = "/- omega, and then\n  exact h 3 -/"
SOURCE = f"""theorem t (p q : Prop) (h : p ∧ q) : q ∧ p := by
  {COMMENT}
  have hq : q := by
    exact h.2
  constructor
  · exact hq
  · exact h.1
"""


def results(edit):
    return {edit(Proof.of(SOURCE), random.Random(seed)) for seed in range(60)}


def test_a_step_moves_with_its_block():
    assert SOURCE.replace("have hq : q := by\n    exact h.2\n  ", "") in results(edits.drop_step)
    block = "have hq : q := by\n    exact h.2"
    swapped = SOURCE.replace(f"{block}\n  constructor", f"constructor\n  {block}")
    assert swapped in results(edits.swap_steps)


def test_comments_are_never_edited_and_mutants_are_seeded():
    parent, settings = {"id": "p", "lean": SOURCE, "problem": "x"}, Mutants(per_proof=80)
    mutants = list(mutants_of(parent, settings, 0))
    for edit in (edits.change_tactic, edits.change_hypothesis, edits.change_numeral):
        assert all(COMMENT in text for text in results(edit))
    assert len({row["lean"] for row in mutants} - {SOURCE}) == len(mutants) > 50
    assert {(row["parent"], row["group"]) for row in mutants} == {("p", "x")}
    assert mutants == list(mutants_of(parent, settings, 0)) != list(mutants_of(parent, settings, 1))


@given(st.integers(0, len(SOURCE)), st.text(max_size=8), st.integers(0, 9))
def test_any_text_can_be_mutated(place, inserted, seed):
    for text in (SOURCE[:place] + inserted, SOURCE[:place] + inserted + SOURCE[place:]):
        mutants = mutants_of({"id": "p", "lean": text}, Mutants(per_proof=6), seed)
        assert all(row["lean"] != text for row in mutants)


def test_lean_accepts_most_harmless_edits_and_few_others(tiny_run):
    harmless = {edit.__name__ for edit in HARMLESS}
    verdicts = defaultdict(Counter)
    for row in read_rows(tiny_run / "data" / "labelled.jsonl"):
        if "mutation" in row:
            verdicts[row["mutation"] in harmless][row["valid"]] += 1
    assert verdicts[True][True] > 2 * verdicts[True][False]
    assert verdicts[False][False] > 2 * verdicts[False][True] > 0


@pytest.mark.slow
def test_each_true_template_has_a_proof_and_no_false_one(tmp_path):
    leansieve.label(write_rows(tmp_path / "in.jsonl", builtin_rows(1, 0)), tmp_path / "out.jsonl")
    proved = {row["problem"] for row in read_rows(tmp_path / "out.jsonl") if row["valid"]}
    assert proved == {f"{own.family}-{own.number}-0" for own in templates() if own.is_true}
    assert len({own.family for own in templates()}) >= 20


@pytest.mark.heavy
def test_lean_rejects_every_kind_of_fragment():
    parents = ({"id": n, "lean": SOURCE, "statement": SOURCE} for n in range(40))
    rows = [row for parent in parents for row in mutants_of(parent, Mutants(fragments=1), 0)]
    assert {row["mutation"] for row in rows} == {
        "opening",
        "scrap",
        "bare_claim",
        "prose",
        "nothing",
    }
    with leansieve.Checker(leansieve.LeanOptions(workers=1)) as checker:
        assert {row["outcome"] for row in checker.check(rows)} <= {"error", "no_theorem"}
