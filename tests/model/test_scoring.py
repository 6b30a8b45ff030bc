import shutil

import numpy as np
import pytest
import torch
from support import BAD, GOOD, cli, read_json, read_rows, write_rows, write_text
from transformers import AutoModelForSequenceClassification, AutoTokenizer, logging

import leansieve
from leansieve.model import packing
from leansieve.records import Journal

LONG = "theorem t : True := by\n" + "  have h : 1 = 1 := rfl\n" * 60


@pytest.fixture(scope="module")
def texts(tiny_run):
    rows = read_rows(tiny_run / "data" / "splits" / "train.jsonl")[:40]
    return [*(row["lean"] for row in rows), "", GOOD, GOOD, LONG, LONG + "  trivial", LONG[:400]]


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.001), ("bf16", 0.02)])
def test_a_score_is_the_same_alone_and_batched(uncalibrated, texts, precision, tolerance):
    scorer = leansieve.load_scorer(uncalibrated, precision)
    alone = [scorer.score([text])[0].p_valid for text in texts]
    assert [own.p_valid for own in scorer.score(texts)] == pytest.approx(alone, abs=tolerance)
    assert np.ptp(alone) > 0.05


def test_a_member_is_an_ordinary_transformers_folder(shipped, scorer, texts):
    folder = shipped / "members" / "main"
    plain = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
    inputs = [scorer.encoder.encode(text) for text in texts]
    tokenized = AutoTokenizer.from_pretrained(folder)(scorer.encoder.text(GOOD))["input_ids"]
    assert tokenized == scorer.encoder.encode(GOOD).ids.tolist()
    with torch.no_grad():
        packed = scorer._members[0](packing.pack(inputs, torch.device("cpu"))).classes
        for encoded, logits in zip(inputs, packed, strict=True):
            expected = plain(torch.tensor(encoded.ids)[None].long()).logits[0]
            assert torch.allclose(logits, expected, atol=1e-3)


def test_bf16_scores_as_fp32_does(uncalibrated, scorer, texts):
    exact, reduced = (
        own.score(texts) for own in (scorer, leansieve.load_scorer(uncalibrated, "bf16"))
    )
    assert np.mean([abs(a.p_valid - b.p_valid) for a, b in zip(exact, reduced, strict=True)]) < 0.01


def test_the_gpus_attention_agrees_with_the_cpus(scorer, texts, monkeypatch):
    """Its layout and its kernel call, though not on a GPU."""
    expected = [own.p_valid for own in scorer.score(texts)]
    monkeypatch.setattr(packing, "_by_products", packing._by_kernel)
    monkeypatch.setattr(packing, "_WITHOUT_CAUSAL_KERNEL", ())
    assert [own.p_valid for own in scorer.score(texts)] == pytest.approx(expected, abs=1e-3)


def test_loading_leaves_the_callers_logging_alone(uncalibrated):
    before = logging.get_verbosity()
    logging.set_verbosity_info()
    try:
        leansieve.load_scorer(uncalibrated)
        assert logging.get_verbosity() == logging.INFO
    finally:
        logging.set_verbosity(before)


def test_lines_and_partial_proofs(scorer):
    short, longer = scorer.score(["\n\n" + BAD, "\n\n" + BAD + "  exact foo\n"])
    assert short.weakest_line in (3, 4)
    assert 0 < longer.p_partial <= short.p_partial < 1
    assert scorer.score([LONG])[0].truncated and not short.truncated


def test_score_adds_fields_and_never_touches_valid(shipped, tmp_path):
    rows = [{"id": "a", "lean": GOOD, "valid": False, "mine": 1}, {"id": "b", "lean": BAD}]
    source = write_rows(tmp_path / "in.jsonl", rows)
    assert cli("score", source, "--model", shipped, "--out", tmp_path / "out.jsonl").returncode == 0
    added = {"p_valid", "predicted", "truncated", "predicted_error_line"}
    for before, after in zip(rows, read_rows(tmp_path / "out.jsonl"), strict=True):
        assert after.items() >= before.items() and after.keys() - before.keys() == added


def test_score_resumes(shipped, tmp_path, monkeypatch):
    source = write_rows(tmp_path / "in.jsonl", [{"id": n, "lean": GOOD * n} for n in range(5)])
    append, written = Journal.append, []

    def append_until_killed(journal, row):
        written.append(row)
        if len(written) == 3:
            raise KeyboardInterrupt
        append(journal, row)

    monkeypatch.setattr(Journal, "append", append_until_killed)
    with pytest.raises(KeyboardInterrupt):
        leansieve.score(source, shipped, tmp_path / "out.jsonl")
    assert leansieve.score(source, shipped, tmp_path / "out.jsonl") == 5
    assert len(written) == 6
    assert [row["id"] for row in read_rows(tmp_path / "out.jsonl")] == list(range(5))


def test_damaged_newer_and_escaping_folders_are_refused(shipped, tmp_path):
    copy = shutil.copytree(shipped, tmp_path / "ship")
    config = (copy / "inference_config.json").read_text(encoding="utf-8")
    assert read_json(copy / "inference_config.json")["format"] == 1
    with (copy / "members" / "main" / "model.safetensors").open("r+b") as weights:
        weights.seek(-8, 2)
        weights.write(b"damaged!")
    for text, cause in [
        (config, "wrong checksum"),
        (config.replace('"format": 1', '"format": 3'), "newer leansieve"),
        (config.replace('"members/main"', '"../elsewhere"'), "members.0.path"),
    ]:
        write_text(copy / "inference_config.json", text)
        with pytest.raises(leansieve.LeansieveError, match=cause):
            leansieve.load_scorer(copy)


def test_the_reward_takes_trls_arguments(uncalibrated, scorer):
    with pytest.warns(UserWarning, match="fool"):
        reward = leansieve.make_reward(uncalibrated)
    opening, _, proof = GOOD.partition("\n")
    rewards = reward(
        prompts=[[{"role": "user", "content": "Prove it"}], f"Go on:\n```lean4\n{opening}", "Hi"],
        completions=[[{"content": f"Plan.\n```lean4\n{GOOD}```"}], f"\n{proof}```", "No idea."],
        completion_ids=[[], [], []],
        trainer_state=None,
    )
    expected = scorer.score([GOOD])[0].p_valid
    assert rewards == pytest.approx([expected, expected, 0], abs=0.02)
