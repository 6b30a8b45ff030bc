from dataclasses import replace

import pytest
from support import write_rows

from leansieve.dataset.labels import failing_line
from leansieve.dataset.splits import SPLITS, SplitPlan
from leansieve.dataset.tokens import examples_of, stored_examples
from leansieve.recipes import Recipe
from leansieve.training.examples import plan_packs, weigh

NESTED = """theorem t (p q : Prop)
    (h : p) : p ∧ q := by
  have g : p := by
    skip
    skip
  constructor
  · skip
    skip
  · exact h

"""
RECIPE = {
    "name": "test",
    "sources": {
        "a": {"kind": "builtin"},
        "heavy": {"kind": "builtin", "weight": 3},
        "mine": {"kind": "builtin", "role": "validation"},
    },
}


def attempt(number, valid, source="a", **fields):
    lean = f"theorem t : {number} = {number} := by {'rfl' if valid else 'skip'}"
    name = f"{source}/{number}{valid}"
    return {"id": name, "lean": lean, "valid": valid, "source": source, **fields}


@pytest.mark.parametrize(
    ("error", "reported", "expected"),
    [("unsolved goals", 2, 9), ("unsolved goals", 3, 5), ("unsolved goals", 7, 8), ("no", 3, 3)],
)
def test_unsolved_goals_fail_at_the_end_of_their_block(error, reported, expected):
    row = {"lean": NESTED, "valid": False, "error": error, "error_line": reported}
    assert failing_line(row) == expected


def test_line_labels(scorer):
    rows = [
        {"valid": True},
        {"valid": False, "error": "no", "error_line": 4},
        {"valid": False, "error": "unsolved goals", "error_line": 2},
        {"outcome": "timeout"},
    ]
    rows = [{"id": "x", "lean": NESTED} | row for row in rows]
    examples = examples_of(rows, scorer.encoder, ("invalid", "valid"))
    found = [(example.good_marks, example.fails_next) for example in examples]
    assert found == [(10, False), (3, True), (9, True), (0, False)]


def test_weights_balance_classes_within_each_source(scorer):
    rows = [attempt(0, True), *[attempt(0, False)] * 3]
    rows += [row | {"id": "heavy/0", "source": "heavy"} for row in rows]
    examples = examples_of(rows, scorer.encoder, ("invalid", "valid"))
    weigh(examples, Recipe(**RECIPE, training={"balance": "per_source"}))
    assert [example.weight * 3 for example in examples] == pytest.approx([3, 1, 1, 1, 9, 3, 3, 3])


def test_problems_with_both_verdicts_weigh_more(scorer):
    rows = [attempt(0, valid, problem="mixed") for valid in (True, False, False, False)]
    rows += [attempt(1, False, problem="hard")] * 4
    examples = examples_of(rows, scorer.encoder, ("invalid", "valid"))
    weigh(examples, Recipe(**RECIPE, training={"balance": "per_problem"}))
    weights = [example.weight for example in examples]
    assert [sum(weights[1:4]), 2 * sum(weights[4:])] == pytest.approx([weights[0]] * 2)


def test_thinning_saves_tokens_but_keeps_the_weight_and_mixed_problems(scorer):
    rows = [attempt(number, True, problem=number) for number in range(1000)]
    rows.append(attempt(0, False, problem=0))
    examples = examples_of(rows, scorer.encoder, ("invalid", "valid"))
    packs = plan_packs(examples, Recipe(**RECIPE, training={"thin_majority": 2}))
    kept = [example for pack in packs for example in pack]
    assert len(kept) < 300 and sum(own.weight for own in kept) == pytest.approx(1000, rel=0.2)
    assert sum(own.problem == "0" for own in kept) == 2


def test_roles_duplicates_and_non_examples(tmp_path):
    rows = [attempt(number, valid) for number in range(60) for valid in (True, False)]
    rows += [attempt(0, True, "mine"), attempt(100, False, "mine")]
    rows += [
        attempt(1, True, id="a/copy"),
        attempt(2, True, id="a/contradiction") | {"valid": False},
    ]
    rows += [
        attempt(3, False, id=f"a/{name}", outcome=name) for name in ("crash", "wrong_statement")
    ]
    plan = SplitPlan(write_rows(tmp_path / "rows.jsonl", rows), Recipe(**RECIPE))
    ids = {
        split: [row["id"] for home, row in plan.placed_rows() if home == split] for split in SPLITS
    }
    assert ids["selection"] == ids["calibration"] == ["mine/0True", "mine/100False"]
    assert plan.dropped == {
        "problem set aside by another source": 2,
        "duplicate": 1,
        "same text, other label": 2,
        "outcome crash": 1,
        "outcome wrong_statement": 1,
    }
    assert {name.removesuffix("True").removesuffix("False") for name in ids["test"]}.isdisjoint(
        name.removesuffix("True").removesuffix("False") for name in ids["train"]
    )


def test_tokens_on_disk_are_those_in_memory(scorer, tmp_path):
    rows = [attempt(number, number % 3 == 0, error_line=1) for number in range(2100)]
    rows[0]["lean"] += " <|endoftext|>"
    arguments = scorer.encoder, ("invalid", "valid")
    stored = stored_examples(write_rows(tmp_path / "in.jsonl", rows), *arguments, tmp_path / "t")

    def content(example):
        arrays = example.encoded.ids, example.encoded.marks, example.encoded.lines
        return replace(example, inputs=None), [array.tolist() for array in arrays]

    assert list(map(content, stored)) == list(map(content, examples_of(rows, *arguments)))
