"""A lexicon added to a finished run, through to the shipped folder's own server."""

import shutil
import sys

import httpx
import pytest
from support import GOOD, TINY_RECIPE, read_json, read_rows, serving, write_rows, write_text

import leansieve
from leansieve import LeansieveError
from leansieve.heuristic.lexicon import Lexicon


def recipe(work, share, more=""):
    return write_text(work / "with.toml", f"{TINY_RECIPE}[lexicon]\nshare = {share}\n{more}")


@pytest.fixture(scope="module")
def work(tiny_run, tmp_path_factory):
    folder = shutil.copytree(tiny_run, tmp_path_factory.mktemp("lexicon") / "work")
    leansieve.run(recipe(folder, 0.5), folder)
    return folder


def test_the_members_are_kept_and_blended_with_the_lexicon(work, shipped, scorer):
    before, after = (read_json(own / "inference_config.json") for own in (shipped, work / "ship"))
    assert "lexicon_share" not in before and after["lexicon_share"] == 0.5
    assert after["checksums"].items() > before["checksums"].items()
    lexicon = Lexicon.load(work / "ship" / "lexicon.safetensors")
    own = lexicon(lexicon.examine(GOOD)).log_odds
    (alone,) = scorer.score([GOOD])
    (blended,) = leansieve.load_scorer(work / "ship", "fp32").score([GOOD])
    assert blended.log_odds == pytest.approx((own + alone.log_odds) / 2, abs=1e-4) != own
    assert blended.p_partial == pytest.approx(alone.p_partial)


def test_a_blend_says_so_and_reports_the_model_alone_apart(work, shipped):
    blend, alone = (
        read_json(folder / "reports" / "test" / "report.json")["subsets"]["all"]["scorers"]
        for folder in (work / "ship", shipped)
    )
    assert blend["model_alone"]["auroc"] == alone["model"]["auroc"] != blend["model"]["auroc"]
    assert "model_alone" not in alone and next(iter(alone["model"])) == "macro_f1"
    card = (work / "ship" / "README.md").read_text(encoding="utf-8")
    assert "not the fine-tuned model alone" in card and "| Model alone" in card


def test_the_shipped_server_scores_as_the_library_does(work):
    rows = read_rows(work / "data" / "splits" / "test.jsonl")[:8]
    texts = [*(row["lean"] for row in rows), "-- No code.", GOOD + "  skip\n" * 500]
    expected = leansieve.load_scorer(work / "ship", "fp32").score(texts)
    with serving([sys.executable, work / "ship" / "server.py", "--precision", "fp32"]) as (url, _):
        replies = [httpx.post(f"{url}/predict", json={"lean": text}).json() for text in texts]
        assert "not the fine-tuned model alone" in httpx.get(f"{url}/info").json()["scoring"]
    for reply, own in zip(replies, expected, strict=True):
        assert reply["p_valid"] == pytest.approx(own.p_valid, abs=1e-3)
        assert reply["error_line"] == own.error_line


def test_a_file_scored_with_other_processes_gets_the_librarys_scores(work, tmp_path, monkeypatch):
    monkeypatch.setattr("leansieve.system.parallel.usable_cores", lambda: 2)
    monkeypatch.setattr("leansieve.scoring.rows._EXAMINED_TOGETHER", 2)
    rows = [*read_rows(work / "data" / "splits" / "train.jsonl")[:40], {"lean": "-- No code."}]
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    leansieve.score(source, work / "ship", out, precision="fp32")
    expected = leansieve.load_scorer(work / "ship", "fp32").score([row["lean"] for row in rows])
    found = [(row["p_valid"], row["predicted_error_line"]) for row in read_rows(out)]
    assert found == [(pytest.approx(own.p_valid), own.error_line) for own in expected]
    assert len(set(found)) > 10


def test_a_damaged_lexicon_is_refused(work, tmp_path):
    copy = shutil.copytree(work / "ship", tmp_path / "ship")
    write_text(copy / "lexicon.safetensors", "half copied")
    with pytest.raises(LeansieveError, match=r"lexicon\.safetensors: damaged"):
        leansieve.load_scorer(copy)


@pytest.mark.parametrize("change", [(0.6, ""), (0.5, "[members.main]\nweight = 2\n")])
def test_another_blend_must_be_evaluated_again(work, change):
    leansieve.run(recipe(work, *change), work, stages=["train"])
    with pytest.raises(LeansieveError, match="evaluate stage, which ran with another recipe"):
        leansieve.run(recipe(work, *change), work, stages=["ship"])
