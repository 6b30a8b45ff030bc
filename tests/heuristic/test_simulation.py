import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_proofs import AM_GM, CASES

from leansieve.heuristic.evidence import PhraseCounts, evidence_of
from leansieve.heuristic.simulation.findings import Finding, as_rows, first_failure, open_lines
from leansieve.heuristic.simulation.lemmas import Lemmas, cited_names
from leansieve.heuristic.simulation.runner import simulate
from leansieve.text.lexer import code_tokens, texts_of

SIGNATURES = {
    "sq_nonneg": ".{u} {R : Type u} [Semiring R] (x : R) : 0 ≤ x ^ 2",
    "mul_pos": " {x y : ℝ} (hx : 0 < x) (hy : 0 < y) : 0 < x * y",
    "mul_nonneg": " {x y : ℝ} : 0 ≤ x → 0 ≤ y → 0 ≤ x * y",
    "LT.lt.le": " {x y : ℝ} (h : x < y) : x ≤ y",
    "le_div_iff₀": " {x y z : ℝ} (h : 0 < z) : x ≤ y / z ↔ x * z ≤ y",
    "Or.inl": " {p q : Prop} (h : p) : p ∨ q",
    "or_iff_not_imp_left": " {p q : Prop} : p ∨ q ↔ ¬p → q",
}
LEMMAS = Lemmas(f"{name}\t{name}{rest}" for name, rest in SIGNATURES.items())
WORDS = sorted({word for text, _ in CASES for word in texts_of(code_tokens(text))})
WORDS += ["\n  ", "\n    ", "at", "*", "←", "show", "from", "by_cases", "by_contra!", "rintro", "|"]
WORDS += ["next", "case", "simp", "9" * 400, "²", "∃", "↔", "{", "}", "\ud800", "<|", "any_goals"]


def notes_on(tactics, claim=AM_GM):
    return simulate(f"theorem t {claim} := by\n  {tactics}", LEMMAS)


@pytest.mark.parametrize(("text", "line"), CASES)
def test_it_fails_where_lean_does(text, line):
    notes = simulate(text, LEMMAS)
    assert first_failure(notes) == line
    assert (open_lines(notes) == 0) == (line is None)


def test_it_does_not_vouch_for_what_it_cannot_follow():
    notes = notes_on("induction a\n  nlinarith\n  have : 0 < a * b := by positivity")
    assert first_failure(notes) is None and Finding.LOST in notes[3]
    assert Finding.PASSES in notes[4] and open_lines(notes) == 3
    assert Finding.FAILS not in notes_on("nlinarith [unheard_of a b]")[2]


def test_a_line_that_ends_in_at_star_does_not_swallow_the_next():
    notes = notes_on("ring_nf at *\n  linarith", "(x : ℝ) (h : 0 < x) : 0 < x + 1")
    assert first_failure(notes) is None and Finding.PASSES_REARRANGED in notes[3]


def test_a_false_goal_is_noted_under_the_case_at_hand():
    notes = notes_on("by_cases h : a < b\n  · simp\n  · simp", "(a b : ℝ) : a < b + 1")
    assert Finding.REFUTED not in notes[3] and Finding.REFUTED in notes[4]


def test_lemmas_are_sought_in_open_namespaces_and_behind_dots():
    found = cited_names(["open Real\nexample := sqrt_pos.mpr h.le"])
    assert {"Real.sqrt_pos", "sqrt_pos", "LT.lt.le"} <= found


@settings(max_examples=400)
@given(st.sampled_from(CASES), st.data())
def test_any_text_has_finite_findings(case, data):
    words = case[0].split(" ")
    for _ in range(data.draw(st.integers(1, 3))):
        place, gone = data.draw(st.integers(2, len(words))), data.draw(st.integers(0, 2))
        words[place : place + gone] = data.draw(st.lists(st.sampled_from(WORDS), max_size=3))
    assert np.isfinite(as_rows(simulate(" ".join(words), LEMMAS), range(20))).all()


@pytest.mark.parametrize(
    "tactics",
    [
        "by_cases a < b <;> " * 3000 + "nlinarith",
        "nlinarith [" + ", ".join(f"sq_nonneg (a - {n})" for n in range(300)) + "]",
        "have : ((a + b + 1) ^ 24) ^ 24 = 0 := by ring",
        "rw [" + "le_div_iff₀ _, " * 900 + "]",
        "rintro " + "(x | y) " * 40,
        "nlinarith [sq_nonneg (a - b)]" + "\n  <;> simp" * 2100 + "\n  simp",
        "try " * 3000 + "simp",
        "exact " + "(" * 1500 + "⟨" * 1500,
        "have h : a = a + a := by simp\n  rw [" + "h, " * 200 + "]",
    ],
    ids=lambda tactics: tactics[:12],
)
def test_it_gives_up_on_a_runaway(tactics):
    assert open_lines(notes_on(tactics)) > 0


@pytest.mark.parametrize("tactic", ["ring", "norm_num", "linarith", "nlinarith"])
@pytest.mark.parametrize(
    "claim",
    [
        ": (10 : ℝ) ^ 17 + 1 = 10 ^ 17",
        "(x : ℝ) : x + 10 ^ 17 + 1 = x + 10 ^ 17",
        "(x : ℝ) (h : x ≤ 10 ^ 17 + 1) : x ≤ 10 ^ 17",
        "(x y : ℝ) : (x ^ 16) ^ 16 = y",
        "(x y : ℝ) : (((x ^ 16) ^ 16) ^ 16) ^ 16 = y",
    ],
)
def test_large_numbers_and_powers_prove_nothing_false(claim, tactic):
    assert open_lines(notes_on(tactic, claim)) == 1


@pytest.mark.parametrize("tactics", ["exact <|", "nlinarith [$]", "apply f <|"])
def test_a_dangling_application_is_no_error(tactics):
    assert open_lines(notes_on(tactics)) == 1


def test_a_text_with_no_proof_to_follow_is_counted_in_lines():
    table = PhraseCounts(np.zeros(0, np.uint32), np.zeros((0, 4), np.float32))
    assert evidence_of(table, None, LEMMAS, "def one : Nat :=\n  1").length == 2
