"""Real Mathlib. These run when LEANSIEVE_TEST_MATHLIB names a built project that has `Real.sqrt`."""

import os
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from simulated_proofs import CASES
from support import read_rows, write_rows

import leansieve
from leansieve.dataset.labels import failing_line
from leansieve.gen.mutants.mutating import mutants_of_all
from leansieve.heuristic.simulation.findings import first_failure
from leansieve.heuristic.simulation.lemmas import Lemmas, cited_names
from leansieve.heuristic.simulation.runner import simulate
from leansieve.lean.backends.choosing import toolchain_for
from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.names import lemma_signatures
from leansieve.lean.speedups import native
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.verdict import Attempt
from leansieve.recipes.schema import Mutants

PROJECT = os.environ.get("LEANSIEVE_TEST_MATHLIB")
pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not PROJECT, reason="LEANSIEVE_TEST_MATHLIB names no project"),
]

HEADER = "import Mathlib\nopen Real\n"
VALID = [
    "theorem t (a b : ℝ) : 2 * a * b ≤ a ^ 2 + b ^ 2 + 1 := by\n"
    "  nlinarith [sq_nonneg (a - b),\n    sq_nonneg (a + b)]",
    "theorem t (a b : ℝ) (ha : 0 < a) (hb : 0 < b) : 2 ≤ (a ^ 2 + b ^ 2) / (a * b) := by\n"
    "  have h : 0 < a * b := by positivity\n  rw [le_div_iff₀ h]\n  nlinarith [sq_nonneg (a - b)]",
    "theorem t (x : ℝ) (h : 0 ≤ x) : √x ^ 2 + 1 = 1 + x := by\n  rw [sq_sqrt h]\n  ring",
    "theorem t (x : ℚ) (h : x ≠ 0) : x / x + 1 = 2 := by\n  field_simp\n  norm_num",
    "theorem t (n : ℕ) (h : n < 3) : n ^ 2 < 5 := by\n  interval_cases n <;> aesop",
]
FAILING = {
    "theorem t (a b : ℝ) : 2 * a * b ≤ a ^ 2 := by\n  nlinarith": "linarith_failed",
    "theorem t (a : ℝ) : a.nope = 1 := by\n  linarith": "statement",
    "theorem t (a : ℝ) : 0 ≤ a ^ 2 := by\n  exact sq_is_nonneg a": "unknown_name",
}
OLD = [
    VALID[1].replace("le_div_iff₀", "le_div_iff"),
    "theorem t (a : ℝ) (h : 0 < a) : a / (a + 1) ≤ 1 / 1 := by\n"
    "  rw [div_le_div_iff (by positivity) (by positivity)]\n  linarith",
    "theorem t (a : ℝ) (h : 0 < a) : 2 ≤ a + 1 / a := by\n"
    "  field_simp\n  rw [le_div_iff h]\n  nlinarith [sq_nonneg (a - 1)]",
    "theorem t (a b : ℝ) (h : 0 < a) (k : b / a = 2) : b = 2 * a := by\n"
    "  field_simp at h k ⊢\n  linarith",
    "theorem t : ∑ i in Finset.range 3, i = 3 := by\n  decide",
    "theorem t (a b : ℝ) : |a + b| ≤ |a| + |b| := by\n  exact abs_add a b",
    "theorem t (n : ℕ) (h : n < 3) (k : n ^ 2 = 4) : n = 2 := by\n"
    "  interval_cases n <;> norm_num at k ⊢",
]


def checked(folder, proofs, job=leansieve.label, **options):
    path = write_rows(folder / "rows.jsonl", [{"lean": HEADER + proof} for proof in proofs])
    job(path, path, leansieve.LeanOptions(project=PROJECT, **options), cache=False)
    return read_rows(path)


@pytest.mark.parametrize("is_native", [True, False])
def test_native_and_interpreted_tactics_give_the_same_verdicts(tmp_path, is_native):
    rows = checked(tmp_path, [*VALID, *FAILING], native_tactics=is_native)
    assert [row["valid"] for row in rows] == [True] * len(VALID) + [False] * len(FAILING)
    assert [row["error_kind"] for row in rows[len(VALID) :]] == list(FAILING.values())
    assert not is_native or native.native_tactics(find_toolchain(Path(PROJECT)))


def test_compiled_tactics_do_not_get_a_large_linear_program_past_the_limit(tmp_path):
    proof = """theorem t (a b c : ℝ) (ha : 0 < a) (hb : 0 < b) (hc : 0 < c) (h : a * b * c = 1) :
    (a + b + 2) * (b + c + 2) * (c + a + 2) ≤ 9 * (a ^ 2 + b ^ 2 + c ^ 2) + a * b := by
  have : 0 < a * b := by positivity
  have : 0 < b * c := by positivity
  have : 0 < c * a := by positivity
  have : 0 < a * b * c := by positivity
  nlinarith [sq_nonneg (a - b), sq_nonneg (b - c), sq_nonneg (c - a), sq_nonneg (a * b - 1),
    sq_nonneg (b * c - 1), sq_nonneg (c * a - 1), sq_nonneg (a - 1), sq_nonneg (b - 1)]"""
    spent = []
    for is_native in (True, False):
        options = leansieve.LeanOptions(project=PROJECT, native_tactics=is_native)
        with closing(StrictChecker(options, toolchain_for(options))) as worker:
            attempt = Attempt(f"{HEADER}set_option maxHeartbeats 0\n{proof}")
            spent.append(worker.check_shared(attempt, None, TimeLimit(300))["heartbeats"])
    assert 20_000_000 < spent[1] < 1.3 * spent[0]


def test_the_settings_of_tactics_are_not_a_files_own_code(tmp_path):
    steps = (
        "aesop (config := { warnOnNonterminal := false }) (simp_config := { zeta := false })",
        "linarith (splitNe := true)",
        "norm_num (config := { decide := true })",
        "ring_nf (config := { zetaDelta := true })",
    )
    proofs = [f"theorem t (x : ℝ) : x + 0 = x := by\n  {step}" for step in steps]
    assert [row["outcome"] for row in checked(tmp_path, proofs, own_code=False)] == ["valid"] * 4


def test_screening_with_mathlib(tmp_path):
    statuses = {
        "(x : ℝ) (h : √x = -1) : x = 5": "vacuous",
        "(x : ℝ) (h : |x - 1| < -2) : x = 5": "vacuous",
        "(x : ℝ) (h : 0 < x) : √2 * x ≤ x": "false",
        "(a b : ℝ) (h : 0 < a ∧ 0 < b) (e : a * b = 1) : a + b ≤ 2": "false",
        ": ∑ i in Finset.range 3, i = 3": "trivial",
    }
    rows = [{"formal_statement": f"theorem t {claim} := by"} for claim in statuses]
    leansieve.screen(
        write_rows(tmp_path / "in.jsonl", rows),
        tmp_path / "out.jsonl",
        leansieve.LeanOptions(project=PROJECT),
    )
    assert [row["status"] for row in read_rows(tmp_path / "out.jsonl")] == list(statuses.values())


def test_a_row_with_no_header_gets_mathlibs():
    with leansieve.Checker(leansieve.LeanOptions(project=PROJECT, workers=1)) as checker:
        [row] = checker.check(
            [{"formal_statement": "theorem t : (1 : Int) < 2 := by", "proof": "linarith"}]
        )
    assert row["valid"]


def test_old_proofs_are_carried_over(tmp_path):
    assert not any(row["valid"] for row in checked(tmp_path, OLD))
    rows = checked(tmp_path, OLD, leansieve.migrate)
    assert all(row["valid"] and row["renamed"] for row in rows)


def test_mutants_parse_and_fail_as_provers_do(tmp_path):
    parents = [{"id": number, "lean": HEADER + proof} for number, proof in enumerate(VALID[:2])]
    mutants = mutants_of_all(parents, Mutants(per_proof=40), 0)
    rows = checked(tmp_path, [row["lean"].removeprefix(HEADER) for row in mutants])
    kinds = Counter(row["error_kind"] for row in rows if row["outcome"] == "error")
    assert kinds["syntax"] < 0.1 * kinds.total() < kinds["linarith_failed"] / 2


def test_nlinarith_builds_the_same_proof_from_templates(tmp_path):
    proof = (
        "theorem t (a b c : {0}) (p : 0 < a) (q : a ≤ b) (r : b + c = 1) (s : c < 1) :\n"
        "    a * c ≤ a ∧ 2 * a * b ≤ a ^ 2 + b ^ 2 ∧ a * b + a * c = a := by\n"
        "  refine ⟨by nlinarith, by nlinarith [sq_nonneg (a - b)], by nlinarith⟩\n"
        "set_option pp.proofs true in\nset_option pp.deepTerms true in\n#print t"
    )
    proofs = [proof.format(numbers) for numbers in "ℝℚ"]
    ours, leans = (
        [
            row["messages"]
            for row in checked(tmp_path, proofs, native_tactics=own, all_messages=True)
        ]
        for own in (True, False)
    )
    assert ours == leans and "mul_pos_of_neg_of_neg" in str(ours)


SEARCHED = [
    "(x y : ℝ) : 6 * x * y ≤ 9 * x ^ 2 + y ^ 2 + 1",
    "(x : ℝ) (h : 0 < x) : 2 ≤ x + 1 / x",
    "(f : ℝ → ℝ) (h : ∀ x, f x = √(x + 7)) : f 9 = 4",
    "(a b : ℕ) (h : a * b + a = 26) (k : 2 < a) (l : 0 < b) : a = 13",
    "(n : ℕ) : ¬13 ∣ 3 ^ n + 1",
    "(n : ℕ) : 2 * ∑ k ∈ Finset.range (n + 1), k = n * (n + 1)",
    "(S : Finset ℕ) (h : ∀ n, n ∈ S ↔ n ^ 2 < 30) : S.card = 6",
    "(z : ℂ) (h : z = 1 + Complex.I) : z ^ 4 = -4",
]
SPECIAL_FUNCTIONS = [
    "(x y : ℝ) : sin x * cos y ≤ 1",
    "(x : ℝ) : cos x ^ 3 - 3 * cos x * sin x ^ 2 = cos (3 * x)",
    "(x : ℝ) (h : 0 < x) (k : 2 * x < π) : 0 < tan x",
    "(x : ℝ) : 2 * x < 2 * exp x",
    "(x : ℝ) (h : 1 < x) : 0 < x * log x",
    "(x y : ℝ) (h : 0 < x) (k : 0 < y) (l : log (x * y ^ 3) = 1) : log x = 1 - 3 * log y",
    ": logb 8 32 = 5 / 3",
    "(x : ℝ) (h : 4 ^ x = (8 : ℝ)) : x = 3 / 2",
]
SQUARES = [
    "(a b c : ℝ) : 3 * (a ^ 3 * b + b ^ 3 * c + c ^ 3 * a) ≤ (a ^ 2 + b ^ 2 + c ^ 2) ^ 2",
    "(a b c : ℝ) (h : a > 0 ∧ b > 0 ∧ c > 0) (this : a + b + c = 3) :"
    " a / (b ^ 2 + 1) + b / (c ^ 2 + 1) + c / (a ^ 2 + 1) ≥ 3 / 2",
    "(x y : ℚ) (h : 0 < x) (k : x < y) : x ^ 4 * y + 5 * x ^ 2 * y ^ 3 < 3 * x ^ 5 + 4 * y ^ 5",
    "(x y z : ℝ) (h : 0 ≤ x ∧ 0 ≤ y ∧ 0 ≤ z) : 2 * (x * y + y * z + z * x)"
    " ≤ x ^ 2 + y ^ 2 + z ^ 2 + 2 * x * y * z + 1",
    "(x y : ℝ) (h : 0 < x) (k : 0 < y) : 4 * √(x ^ 3 * y ^ 5) ≤ (x * y + y ^ 2) * (2 * x * y)",
    "(x y : ℝ) : 6 * |x - y| ^ 3 ≤ (x - y) ^ 4 + 9 * (y - x) ^ 2",
]
HAS_LOGARITHMS = "theorem t : logb π 1 = 0 := by\n  simp"


@pytest.mark.parametrize("provable", [SEARCHED, SQUARES, SPECIAL_FUNCTIONS])
def test_search_uses_mathlibs_tactics(tmp_path, provable):
    if provable is SPECIAL_FUNCTIONS and not checked(tmp_path, [HAS_LOGARITHMS])[0]["valid"]:
        pytest.skip("this part of Mathlib has no logarithms")
    claims = [*provable, "(x : ℝ) : x ≤ x ^ 2"]
    rows = [{"statement": f"{HEADER}theorem t {claim} := by sorry"} for claim in claims]
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    options, search = leansieve.LeanOptions(project=PROJECT), leansieve.SearchOptions(seconds=20)
    leansieve.prove(source, out, options, search=search)
    assert [row["proved"] for row in read_rows(out)] == [True] * len(provable) + [False]


def test_repair_renames_lemmas_and_finds_hints(tmp_path):
    proofs = [
        OLD[0],
        VALID[1].replace(" [sq_nonneg (a - b)]", " [sq_nonneg a]").replace("(a ^", "(1 * a ^"),
        "theorem t : 1 = 1 := by\n  have : ∑ i in Finset.range 3, i = 3 := by decide\n  rfl",
    ]
    old = f"{HEADER}theorem t : ∑ i in Finset.range 3, i = 3 := by"
    rows = [{"lean": HEADER + proof} for proof in proofs]
    rows += [{"lean": f"{old} decide", "statement": f"{old} sorry"}]
    source = write_rows(tmp_path / "in.jsonl", rows)
    leansieve.repair(source, tmp_path / "out.jsonl", leansieve.LeanOptions(project=PROJECT))
    renamed, hinted, summed, claimed = read_rows(tmp_path / "out.jsonl")
    assert claimed["repaired"] and "∑ i ∈ Finset" in claimed["statement"]
    assert summed["changes"] == ["line 4: replaced `in` with `∈`"]
    assert renamed["changes"] == ["line 5: replaced `le_div_iff` with `le_div_iff₀`"]
    assert hinted["repaired"] and "rw [le_div_iff₀ h]" in hinted["lean"]


def test_a_rule_that_norm_num_has_rewritten_away_is_lost_just_when_plain_lean_loses_it():
    claim = "(f : ℝ → ℝ) (h : ∀ x, f x = 3 * √(2 * x - 7) - 8) : f 8 = 1 := by"
    steps = [f"norm_num [h]{place}" for place in ("", " at *", " at h ⊢", " at ⊢", " at ⊢ h")]
    texts, outcomes = [f"{HEADER}theorem t {claim}\n  {step}" for step in steps], []
    for backend in ("worker", "process"):
        with leansieve.Checker(leansieve.LeanOptions(project=PROJECT, backend=backend)) as checker:
            outcomes.append([row["outcome"] for row in checker.check(texts)])
    assert outcomes[0] == outcomes[1] and outcomes[0][:2] == ["valid", "error"]


def test_lean_fails_where_the_simulation_says(tmp_path):
    texts, lines = map(list, zip(*CASES, strict=True))
    rows = checked(tmp_path, [text.removeprefix(HEADER) for text in texts])
    assert [failing_line(row) for row in rows] == lines
    toolchain = toolchain_for(leansieve.LeanOptions(project=PROJECT))
    lemmas = Lemmas(lemma_signatures(toolchain, "import Mathlib", 8000, cited_names(texts)))
    assert [first_failure(simulate(text, lemmas)) for text in texts] == lines
