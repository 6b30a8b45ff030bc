import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support import GOOD, cli, read_json, read_rows, write_rows

import leansieve
from leansieve.evaluation.answer import answer
from leansieve.evaluation.calibration import chances_of, fit_calibration
from leansieve.evaluation.intervals import Scores, compare
from leansieve.evaluation.metrics import auroc_within, calibration_error, half_valid_weights


@given(st.integers(0, 1000))
def test_figures_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels, chances = np.append(rng.random(38) < 0.4, [True, False]), rng.integers(9, size=40) / 8
    problems = [str(number) for number in rng.integers(9, size=40)]
    scores = Scores(chances, chances, 0.5)
    report = compare(labels, problems, {"model": scores, "twin": scores}, 20)
    halves = half_valid_weights(labels, problems)
    for problem in set(problems):
        rows = np.array(problems) == problem
        fewer = min((rows & labels).sum(), (rows & ~labels).sum())
        assert [halves[rows & kind].sum() for kind in (labels, ~labels)] == pytest.approx(
            [fewer] * 2
        )
    expected = {
        "macro_f1": metrics.f1_score(labels, chances >= 0.5, average="macro", sample_weight=halves),
        "auroc": metrics.roc_auc_score(labels, chances),
        "auroc_within": auroc_within(labels, chances, problems),
        "average_precision": metrics.average_precision_score(labels, chances),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, chances >= 0.5),
        "brier": metrics.brier_score_loss(labels, chances),
    }
    assert {key: report["scorers"]["model"][key]["value"] for key in expected} == pytest.approx(
        expected
    )
    assert report["model_minus"]["twin"]["auroc"] == {"value": 0}, "too few for an interval"


@pytest.mark.parametrize(("signal", "worth"), [(3, True), (1, None), (-1, False)])
def test_the_answer_follows_the_paired_intervals(signal, worth):
    rng = np.random.default_rng(0)
    labels, noise = rng.random(300) < 0.4, rng.normal(size=300)
    scorers = {
        name: Scores(strength * labels + noise, noise, 0.5)
        for name, strength in (("model", signal), ("shorter", 0), ("tfidf", 1))
    }
    figures = compare(labels, [str(number % 30) for number in range(300)], scorers, 50)
    assert answer(figures, None)["worth_using"] is worth
    assert ("inside the noise" in answer(figures, None)["reasons"][2]) == (worth is None)
    assert answer(figures, timed(20, 20, 20, [0, 0]))["worth_using"] is False


def timed(alone, model, tfidf, draws, provable=20):
    seconds = {"sieve alone": alone, "sieve with model": model, "sieve with tfidf": tfidf}
    orders = {name: {"time_to_confirm": {"95": value / 100}} for name, value in seconds.items()}
    sizes = {"everything_seconds": 100, "provable": provable, "rows": 300}
    return {"orders": orders, "savings_on_draws": draws, **sizes}


@pytest.mark.parametrize(
    ("lean_time", "scoring", "worth", "reason"),
    [
        (timed(20, 10, 20, [0.6, 0.2]), 0.001, True, "took 0.3 s"),
        (timed(20, 10, 20, []), 0, True, "10.0 s of Lean with the model"),
        (timed(20, 10, 20, [0.6, -0.1]), 0, None, "gone in 1 of 2"),
        (timed(20, 21, 20, [0.6, -0.1]), 0, None, "inside the noise"),
        (timed(20, 21, 20, [0, 0], provable=3), 0, None, "too few theorems"),
        (timed(20, 10, 20, [0.5, 0.5]), 0.03, False, "less than a tenth"),
        (timed(20, 10, 20, [0.5, 0.5]), 1, False, "more than it could ever save"),
        (timed(20, 10, 11, [0.5, 0.5]), 0, False, "TF-IDF, which costs"),
    ],
)
def test_a_saving_counts_after_scoring_beyond_tfidf_and_on_every_draw(
    lean_time, scoring, worth, reason
):
    labels, noise = np.arange(300) % 7 < 3, np.random.default_rng(0).normal(size=300)
    scorers = dict.fromkeys(("shorter", "tfidf"), Scores(noise, noise, 0.5))
    scorers["model"] = Scores(noise + 3 * labels, noise, 0.5)
    figures = compare(labels, [str(number % 30) for number in range(300)], scorers, 50)
    found = answer(figures, lean_time, scoring)
    assert found["worth_using"] is worth and reason in found["reasons"][1]


def test_the_threshold_for_macro_f1_ignores_problems_with_one_verdict():
    labels, scores = np.array([0, 1, 0, 0, 1, 1], bool), np.array([3.0, 4, -2, -1, 0, 1])
    for weights, cut in ((None, 0), (half_valid_weights(labels, list("aabbcc")), 4)):
        fitted = fit_calibration(labels, scores, None, weights)
        assert ((chances_of(scores, fitted) >= fitted.threshold) == (scores >= cut)).all()


def test_calibration_recovers_probabilities_and_keeps_the_order():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=5000) * 4
    labels = rng.random(5000) < 1 / (1 + np.exp(1 - scores / 2))
    fitted = fit_calibration(labels, scores)
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -1), abs=0.1)
    assert calibration_error(labels, chances_of(scores, fitted)) < 0.02
    assert fit_calibration(~labels, scores).slope > 0


def test_the_report_is_self_contained_keeps_text_as_text_and_warns(tiny_run, shipped, tmp_path):
    rows = read_rows(tiny_run / "data" / "splits" / "train.jsonl")[::5]
    rows = [row | {"prover": "<script>alert(1)</script>"} for row in rows] + [{"lean": GOOD}]
    source = write_rows(tmp_path / "in.jsonl", rows)
    done = cli("evaluate", source, "--model", shipped, "--out", tmp_path / "report")
    assert "overlap the training problems" in done.stderr
    report = read_json(tmp_path / "report" / "report.json")
    in_claims = sum(row.get("error_kind") == "statement" for row in rows)
    assert Counter(report["skipped"]) == Counter(
        {"unlabelled": 1, "error in the statement": in_claims}
    )
    assert report["subsets"]["without_sorry"]["scorers"].keys() == {"model", "shorter", "tfidf"}
    assert report["slices"]["origin"].keys() == {"real", "mutant"}
    times = {
        name: own["time_to_confirm"]["100"] for name, own in report["lean_time"]["orders"].items()
    }
    assert min(times.values()) == times["perfect knowledge"]
    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "&lt;script" in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 3


def test_one_verdict_alone_is_reported_but_not_calibrated_on(shipped, tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"lean": GOOD, "valid": True}])
    report = leansieve.evaluate(source, shipped, tmp_path / "report")
    assert report["subsets"]["all"]["scorers"]["model"]["auroc"] == {"value": None}
    with pytest.raises(leansieve.LeansieveError, match="1 valid and 0 invalid"):
        leansieve.calibrate(source, shipped, tmp_path / "new")
    with pytest.raises(leansieve.LeansieveError, match="no shipped model"):
        leansieve.calibrate(source, shipped, tmp_path / "report")


def test_calibrate_follows_the_users_rows_and_leaves_the_original(tiny_run, shipped, tmp_path):
    rows = read_rows(tiny_run / "data" / "splits" / "train.jsonl")
    rows = [row for row in rows if not row["valid"]][:190] + [row for row in rows if row["valid"]][
        :10
    ]
    before = read_json(shipped / "inference_config.json")
    leansieve.calibrate(write_rows(tmp_path / "in.jsonl", rows), shipped, tmp_path / "new")
    predictions = leansieve.load_scorer(tmp_path / "new").score([row["lean"] for row in rows])
    assert np.mean([own.p_valid for own in predictions]) == pytest.approx(0.05, abs=0.01)
    assert read_json(shipped / "inference_config.json") == before


def test_the_shards_of_a_score_hold_each_row_once(shipped, tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"id": n, "lean": GOOD} for n in range(12)])
    for index in range(2):
        leansieve.score(source, shipped, tmp_path / f"{index}.jsonl", shard=(index, 2))
    first, second = ([row["id"] for row in read_rows(tmp_path / f"{n}.jsonl")] for n in range(2))
    assert first and second and sorted(first + second) == list(range(12))
