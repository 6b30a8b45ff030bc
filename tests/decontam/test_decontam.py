import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import DATA, SHARED, cli, read_rows, write_rows, write_text

from leansieve import LeansieveError, decontaminate
from leansieve.syntax.claims.binders import binders_and_claim, bound_names, renamed
from leansieve.syntax.files.clauses import clauses_of
from leansieve.syntax.files.declarations import theorems
from leansieve.text.lexer import texts_of

HEADER = "import Mathlib\nset_option maxHeartbeats 0\nopen BigOperators Real Nat Topology Rat\n\n"
WORDS = "A farmer counts 17 sheep in each of 23 fields and sells 5 of them. How many are left?"
CLAIM = "∑ k in Finset.range 9, a * k + Real.sqrt b ≤ 77 * a"
BENCHMARK = {
    "name": "target",
    "header": HEADER,
    "informal_prefix": f"/-- {WORDS} -/\n",
    "formal_statement": f"theorem target (a b : ℝ) (h₀ : 0 < a) (h₁ : a ^ 2 + b = 13) : {CLAIM} := by\n",
}
LOOK_ALIKES = [
    "lemma x (u : Real) (v : Real) (p : u > 0) -- hi\n (q : u^2+v=13):\n"
    "(∑ i ∈ Finset.range 9, u*i + √v) <= (77:ℝ)*u := sorry",
    f"theorem moved (a b : ℝ) (h₁ : a ^ 2 + b = 13) (h₀ : 0 < a) : {CLAIM} := by simp",
    f"example (a b : ℝ) (h : b ≠ 4 * a) (h₀ : 0 < a) (h₁ : a ^ 2 + b = 13) : {CLAIM} := by simp",
    f"theorem fixed (a b : ℝ) (h₀ : 0 ≤ a) (h₁ : a ^ 2 + b = 13) : {CLAIM} := by simp",
    BENCHMARK["formal_statement"] + "  simp\ntheorem last : 1 = 1 := rfl",
    f"/-- {WORDS} Show that it is 386. -/\ntheorem words : 17 * 23 - 5 = 386 := rfl",
]
OTHER = HEADER + "theorem target (a b : ℝ) (h₀ : 0 < a) : a * b ≤ a ^ 2 + b ^ 2 := by nlinarith"


def run(tmp_path, rows, against=None):
    against = against or write_rows(tmp_path / "benchmark.jsonl", [BENCHMARK])
    summary = decontaminate(
        write_rows(tmp_path / "in.jsonl", rows), against, tmp_path / "kept.jsonl"
    )
    return read_rows(tmp_path / "kept.jsonl"), read_rows(summary.report)


@pytest.mark.parametrize("lean", LOOK_ALIKES)
def test_look_alikes_go_and_boilerplate_alone_does_not(tmp_path, lean):
    other = {"lean": OTHER, "mine": 1}
    kept, report = run(tmp_path, [{"id": "copy", "lean": HEADER + lean}, other])
    assert kept == [other]
    assert [(row["id"], row["match"]) for row in report] == [("copy", "target")]


def test_attempts_and_mutants_go_with_a_flagged_statement(tmp_path):
    rows = [
        {"id": "grandchild", "lean": OTHER, "parent": "mutant"},
        {"id": "mutant", "lean": OTHER, "parent": "sibling"},
        {"id": "sibling", "lean": OTHER, "problem": "p"},
        {"id": "copy", "statement": LOOK_ALIKES[0], "problem": "p"},
        {"id": "stranger", "lean": OTHER, "problem": "q"},
    ]
    kept, report = run(tmp_path, rows)
    assert kept == rows[-1:] and len(report) == 4


def test_the_command_takes_a_lean_file_of_theorems(tmp_path):
    against = write_text(tmp_path / "b.lean", BENCHMARK["formal_statement"] + " sorry\n" + OTHER)
    source = write_rows(tmp_path / "in.jsonl", [BENCHMARK, {"lean": OTHER}, {"lean": ""}])
    done = cli("decontam", source, "--against", against, "--out", tmp_path / "kept.jsonl")
    assert "Kept 1" in done.stdout and "2 same statement" in done.stdout
    with pytest.raises(LeansieveError, match="holds no theorem"):
        run(tmp_path, [BENCHMARK], write_text(tmp_path / "empty.lean", "-- nothing"))


def disguised(statement, rng, extra=""):
    names = bound_names(theorems(statement)[-1].signature)
    text = renamed(statement, {name: f"v{rng.randrange(10**6)}" for name in names})
    text = re.sub(r"theorem \S+", f"lemma other /- note -/ {extra}", text)
    for old, new in {"ℕ": "Nat", "≤": "<=", "→": "->", " in ": " ∈ ", " + ": "+"}.items():
        text = text.replace(old, new)
    return re.sub(r"\s+", lambda _: rng.choice([" ", "  ", "\n    "]), text) + "sorry"


@pytest.mark.skipif(not SHARED.exists(), reason="needs public data that is not in the repository")
@pytest.mark.heavy
def test_on_minif2f(tmp_path):
    minif2f, rng = SHARED / "statements" / "minif2f.jsonl", random.Random(0)
    for extra, most_kept in (("", 4), ("(w : ℕ) (hw : 3 < w + 1)", 24)):
        rows = [
            {"lean": disguised(row["formal_statement"], rng, extra)} for row in read_rows(minif2f)
        ]
        assert len(run(tmp_path, rows, minif2f)[0]) <= most_kept
    pset = read_rows(SHARED / "statements" / "goedel-pset-sample.jsonl")
    assert len(run(tmp_path, pset, minif2f)[1]) <= 30


SPELLINGS = [
    (
        "(n : ℕ) (h : 3 < n ∧ n < 77) : n ! % 11 = 4",
        ": ∀ k : ℕ, k > 3 → k < 77 → k.factorial % 11 = 4",
    ),
    ("(n : ℕ) (h : 9 ≤ n) : (n + 1)! > 5", ": ∀ (m : ℕ) (hm : 9 ≤ m), (5 < Nat.factorial (m + 1))"),
    ("(x : ℝ) : abs (x - abs x) = Int.floor x", "(y : ℝ) : |y - |y|| = ⌊y⌋"),
    ("(p : ℕ) (h : Nat.Prime p) : Nat.choose p 2 = 21", ": ∀ q : ℕ, q.Prime → q.choose 2 = 21"),
]


@pytest.mark.parametrize(
    "case",
    read_rows(DATA / "look-alikes.jsonl")
    + [
        {"benchmark": f"theorem t {a} := sorry", "lean": f"theorem u {b} := by simp"}
        for a, b in SPELLINGS
    ],
)
def test_claims_are_compared_in_one_normal_form(tmp_path, case):
    against = write_rows(tmp_path / "benchmark.jsonl", [{"statement": case["benchmark"]}])
    _, report = run(tmp_path, [{"lean": case["lean"]}], against)
    assert [row["reason"] for row in report] == ["same statement"]


def test_every_goal_of_a_benchmark_counts_but_no_answer(tmp_path):
    statement = "abbrev x : ℕ := sorry\ntheorem a : 7 * 8 = x := sorry\ntheorem b : 3 ∣ 81 := sorry"
    against = write_rows(tmp_path / "benchmark.jsonl", [{"statement": statement}])
    rows = [{"lean": "def y : ℕ := 3"}, {"lean": "example : 7 * 8 = x := rfl"}]
    assert run(tmp_path, rows, against)[0] == rows[:1]


@given(
    st.lists(st.sampled_from([*"∀∃,:()→∧↔|‖!.⌊x7", "x.y", "n!"]), max_size=14),
    st.sampled_from([" ", ""]),
)
def test_any_claim_has_a_normal_form(words, gap):
    (theorem,) = theorems(f"theorem t {gap.join(words)} := sorry")
    assert all(word for clause in clauses_of(theorem) for word in clause) and clauses_of(theorem)


def restated(statement):
    """With its binders as `∀`, and its hypotheses as `→`."""
    theorem = theorems(statement)[-1]
    binders, claim = binders_and_claim(theorem.signature)
    parts = []
    for binder in binders:
        names, kind = (
            " ".join(texts_of(binder.names)),
            statement[binder.type[0].start : binder.type[-1].end],
        )
        parts.append(
            f"({kind}) →"
            if names.startswith("h") and len(names) > 1
            else f"∀ {names or '_'} : {kind},"
        )
    return (
        f"theorem other : {' '.join(parts)} ({statement[claim[0].start : claim[-1].end]}) := sorry"
    )


@pytest.mark.skipif(not SHARED.exists(), reason="needs public data that is not in the repository")
def test_on_restated_minif2f(tmp_path):
    minif2f = SHARED / "statements" / "minif2f.jsonl"
    stated = [row["formal_statement"] for row in read_rows(minif2f)]
    rows = [{"lean": restated(text)} for text in stated if theorems(text)]
    assert len(run(tmp_path, rows, minif2f)[0]) <= 0.02 * len(rows)
