import hashlib
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from torch import nn

from leansieve.heuristic.clues import CLUES
from leansieve.heuristic.evidence import FEATURES, features_of
from leansieve.heuristic.lexicon import Lexicon, LineNetwork
from leansieve.heuristic.line_features import FAMILIES, line_features
from leansieve.heuristic.line_roles import line_roles
from leansieve.heuristic.simulation.lemmas import Lemmas
from leansieve.model.config import ModelError
from leansieve.recipes import load_recipe
from leansieve.training.lexicon_fitting import fit_lexicon
from leansieve.training.phrase_counts import counted_phrases, lessons_of

PROOF = """\
import Mathlib

theorem t (a b : ℕ)
    (h : a = b) : b + 1 = a + 1 := by
  have k : a + 0 = b := by
    -- A comment.
    rw [h]
      <;> simp
  try
    exact Nat.nothing k
  constructor
  · intro x
    exact x
  · exact x.symm
"""
PIECES = [*PROOF.split(), "\n", "\n  ", "\r\n", '"', "/-", "⟨", "|", "\ud800", "«"]
LEMMAS = [f"Nat.lemma_{letter}" for letter in "abcdefgh"]


def attempt(lemmas):
    return "theorem t (n : Nat) : n = n := by\n" + "".join(f"  rw [{own}]\n" for own in lemmas)


def rows(with_lines=True):
    """Each failure cites a name that no other row does, so no word's weight can give it away."""
    rng = random.Random(0)
    for number in range(200):
        lemmas, place = rng.sample(LEMMAS, 4), rng.randrange(4)
        row = {"id": f"builtin/{number}", "problem": str(number // 2), "valid": number % 2 == 0}
        if not row["valid"]:
            lemmas[place] = f"Nat.made_up_{number}"
            row["error_line"] = place + 2 if with_lines else None
        yield row | {"lean": attempt(lemmas)}


@pytest.fixture(scope="module")
def lexicon():
    return fit_lexicon(rows(), load_recipe(None))


def judged(lexicon, text):
    return lexicon(lexicon.examine(text))


def test_steps_know_their_zone_goal_and_scope():
    steps = {step.line: step for step in line_roles(PROOF)}
    zones = [steps[line].zone for line in (3, 7, 8, 10)]
    assert zones == ["statement", "plain", "chained", "guarded"] and 6 not in steps
    assert (steps[7].tactic, steps[7].parent, steps[7].ending) == ("rw", "have", "chain")
    assert " ".join(steps[7].goal) == "a + 0 = b" and steps[7].facts == {"h": ("a", "=", "b")}
    assert " ".join(steps[11].goal) == "b + 1 = a + 1"
    assert "x" in steps[13].facts and "x" not in steps[14].facts


def test_traits_are_those_that_shipped_lexicons_were_fitted_on():
    described = line_features(PROOF)
    parts = described.phrases, described.slots, (described.measures * 100).astype(int)
    text = repr([own.tolist() for own in parts])
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "72bd260696a82983"


def test_own_names_comments_and_line_ends_change_nothing():
    other = PROOF.replace("(h :", "(hyp :").replace("[h]", "[hyp]").replace("A comment", "More")
    before, after = line_features(PROOF), line_features(other.replace("\n", "\r\n"))
    assert all(
        np.array_equal(own, vars(after)[key])
        for key, own in vars(before).items()
        if key != "source"
    )


@given(pieces=st.lists(st.sampled_from(PIECES), max_size=60))
def test_any_text_has_finite_features_for_each_line(lexicon, pieces):
    text = " ".join(pieces)
    described = line_features(text)
    assert (np.diff(described.lines) > 0).all() and (described.lines <= text.count("\n") + 1).all()
    assert (described.slots < len(described.lines) * len(FAMILIES)).all()
    features = lexicon.examine(text).features
    assert (
        features.shape == (len(described.lines), FEATURES + CLUES) and np.isfinite(features).all()
    )


def test_evidence_is_gathered_without_torch(lexicon):
    script = (
        "import pickle, sys; pickle.load(sys.stdin.buffer)('rfl'); sys.exit('torch' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(lexicon.examine))
    assert done.returncode == 0


def test_a_row_is_described_as_if_its_group_were_new():
    lessons = lessons_of(rows())
    others, _ = counted_phrases(lessons[2:])
    _, features = counted_phrases(lessons)
    for lesson, found in zip(lessons[:2], features, strict=False):
        expected = features_of(lesson.described, others.of(lesson.described.phrases))
        assert found == pytest.approx(expected, abs=0.05)


def test_lines_past_the_limit_teach_no_failure():
    row = {"id": "a", "lean": attempt(LEMMAS * 60), "valid": False, "error_line": 450}
    (lesson,) = lessons_of([row])
    assert lesson.reached.all() and len(lesson.reached) == 400 and not lesson.failed.any()


def test_it_doubts_a_name_that_it_never_saw_pass(lexicon):
    known, _ = judged(lexicon, attempt(LEMMAS[:4]))
    unknown, by_line = judged(lexicon, attempt([*LEMMAS[:2], "Nat.never_seen", LEMMAS[3]]))
    assert known > 0 > unknown and by_line.argmax() == 3


@pytest.mark.heavy
def test_it_learns_from_verdicts_without_lines():
    lexicon = fit_lexicon(rows(with_lines=False), load_recipe(None))
    known, unknown = (attempt([*LEMMAS[:3], last]) for last in (LEMMAS[3], "Nat.never_seen"))
    assert judged(lexicon, known).log_odds > 0 > judged(lexicon, unknown).log_odds


def test_it_is_saved_whole_and_a_newer_format_is_refused(lexicon, tmp_path):
    path = tmp_path / "lexicon.safetensors"
    lexicon.save(path)
    assert judged(Lexicon.load(path), PROOF).log_odds == judged(lexicon, PROOF).log_odds
    saved = load_file(path)
    save_file(saved | {"format": saved["format"] + 100}, tmp_path / "newer")
    with pytest.raises(ModelError, match="newer leansieve"):
        Lexicon.load(tmp_path / "newer")


def test_one_of_the_first_format_has_no_clues_and_scores_by_its_head(lexicon, tmp_path):
    path, described = tmp_path / "lexicon.safetensors", line_features(PROOF)
    network = LineNetwork(FEATURES)
    Lexicon(lexicon.table, nn.ModuleList([network]), None).save(path)
    assert load_file(path)["format"] == 1 and "names" not in load_file(path)
    features = torch.from_numpy(features_of(described, lexicon.table.of(described.phrases)))
    expected = network(features, torch.tensor([len(features)]))[0].item()
    assert judged(Lexicon.load(path), PROOF).log_odds == pytest.approx(expected)


@pytest.mark.heavy
def test_the_librarys_names_vouch_for_a_lemma_that_training_never_saw():
    accepted = [{"id": n, "lean": attempt(["Nat.well_tried"])} for n in range(3)]
    fitted = fit_lexicon(rows(), load_recipe(None), accepted, [*LEMMAS, "Nat.rare"])
    rare, invented = (
        judged(fitted, attempt([*LEMMAS[:3], last]))[0] for last in ("Nat.rare", "Nat.fake")
    )
    assert rare > invented and fitted.library.meanings("rw", []) == 1
    assert fitted.table.of(line_features(attempt(["Nat.well_tried"])).phrases)[:, 0].min() == 3


@pytest.mark.heavy
def test_a_lexicon_learns_to_trust_the_simulation_and_keeps_its_lemmas(tmp_path):
    def row(number, root, hint):
        claim = f"(a : ℝ) : {2 * root} * a ≤ a ^ 2 + {root**2}"
        lean = f"theorem t {claim} := by\n  linarith [square (a - {hint})]"
        return {"id": f"builtin/{number}", "lean": lean, "valid": root == hint, "error_line": 2}

    lemmas = Lemmas(["square\tsquare (x : ℝ) : 0 ≤ x ^ 2"])
    taught = [row(n, 1 + n // 2, 1 + (n + 1) // 2) for n in range(40)]
    fit_lexicon(taught, load_recipe(None), lemmas=lemmas).save(tmp_path / "lexicon")
    loaded = Lexicon.load(tmp_path / "lexicon")
    right, wrong = (loaded.examine(row(0, 50, hint)["lean"]) for hint in (50, 49))
    assert loaded(right).log_odds > 0 > loaded(wrong).log_odds
    assert (right.length, wrong.length) == (0, 1)
