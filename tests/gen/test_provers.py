import os
import sys
import time
from collections import Counter
from contextlib import closing

import pytest
from support import (
    GOOD,
    INSTRUCT,
    chat_reply,
    fake_service,
    free_port,
    quota_reply,
    read_json,
    real_prover_command,
    write_text,
)

from leansieve import LeansieveError
from leansieve.gen.provers.prompts import Completion, attempt_from, prompt_for
from leansieve.gen.provers.sampling import Sampling, new_sampler, sampling_settings
from leansieve.gen.provers.server import answers, require_vllm_needs
from leansieve.recipes.schema import Prover
from leansieve.records import Journal
from leansieve.system import digest

STATEMENT = {
    "id": "s",
    "statement": "import Init\n\ndef k := 1\n\ntheorem t : (⟨k, by decide⟩ : Fin 2).1 = 1 := by sorry",
    "informal": "One -/ is {code} one",
}


def sampled(folder, statements=1, **settings):
    rows = [STATEMENT | {"id": f"s{number}"} for number in range(statements)]
    sampling = Sampling("p", Prover(**{"models": ["a"], "concurrency": 1} | settings), folder, 0)
    sampling.run(rows)
    attempts = [attempt for row in rows for attempt in sampling.rows(row)]
    dropped = Counter(row["no_proof"] for row in attempts if not row["lean"])
    return [row for row in attempts if row["lean"]], dropped


def test_a_completion_continues_the_statement():
    prover = Prover(models=["a"], prompt="completion")
    prompt = prompt_for(STATEMENT, prover)
    assert prompt.count("```") == 1 and prompt.endswith("Fin 2).1 = 1 := by")
    lean, _ = attempt_from(STATEMENT, prover, Completion("\n  rfl\n```\nDone", False, "a"))
    assert lean.endswith(":= by\n  rfl\n") and "/-- One - / is {code} one -/" in lean


@pytest.mark.parametrize("style", ["chat", "kimina"])
def test_a_chat_gives_its_last_complete_fence_with_the_context(style):
    prover = Prover(models=["a"], prompt=style)
    assert "def k := 1" in prompt_for(STATEMENT, prover)[-1]["content"]
    text = f"<think>```lean4\nsorry\n```</think>```lean\nsketch\n```\n```lean4\n{GOOD}```\n```lean4\ncut"
    lean, _ = attempt_from(STATEMENT, prover, Completion(text, False, "a"))
    assert lean == f"import Init\n\ndef k := 1\n\n{GOOD}"


def test_bad_replies_are_counted_and_a_rerun_asks_only_for_more(tmp_path):
    script = [
        chat_reply(finish="length"),
        chat_reply(text=None),
        chat_reply(text="no"),
        chat_reply(),
    ]
    with fake_service(lambda *_: script.pop(0)) as url:
        rows, dropped = sampled(tmp_path, url=url)
        assert dropped == {"truncated reply": 1, "empty reply": 1, "no code fence": 1}
        script.append(chat_reply())
        more, _ = sampled(tmp_path, url=url, samples=5)
    assert more[:1] == rows and len({row["id"] for row in more}) == 2


def test_replies_that_an_earlier_release_kept_are_not_drawn_again(tmp_path):
    statement, prover = STATEMENT | {"id": "s0"}, Prover(models=["a"])
    job, key = digest(sampling_settings(prover), 0), digest(statement)[:20]
    Journal(tmp_path / f"p-{job[:10]}.journal", job).append(
        {"statement": key, "number": 0, "row": {"id": "s0@p-0", "lean": GOOD, "prover": "a"}},
        {"statement": key, "number": 1, "dropped": "truncated reply"},
    )
    rows, dropped = sampled(tmp_path, url=f"http://127.0.0.1:{free_port()}", samples=2)
    assert [row["lean"] for row in rows] == [GOOD] and dropped == {"truncated reply": 1}


def test_rotation_honours_delays_and_daily_quotas(tmp_path):
    asked = []

    def gemini(_, body, __):
        asked.append((body["model"], time.monotonic()))
        if body.get("n", 1) > 1:
            return 400, [{"error": {"message": "Multiple candidates is not enabled"}}]
        if body["model"] == "daily":
            return quota_reply("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "0s")
        if sum(model == "slow" for model, _ in asked) == 2:
            return quota_reply("GenerateRequestsPerMinutePerProjectPerModel", "0.5s")
        return chat_reply()

    settings = {"models": ["daily", "slow"], "samples_per_request": 2}
    with fake_service(gemini) as url:
        rows, _ = sampled(tmp_path, url=url, **settings)
        before = [model for model, _ in asked].count("daily")
        sampled(tmp_path, url=url, samples=5, **settings)
    slow = [when for model, when in asked if model == "slow"]
    assert [row["prover"] for row in rows] == ["slow"] * 4 and slow[2] - slow[1] >= 0.5
    assert [model for model, _ in asked].count("daily") == before


@pytest.mark.parametrize("status", [400, 500])
def test_one_failure_does_not_turn_several_samples_a_request_off(tmp_path, status):
    asked = []

    def prover(_, body, __):
        asked.append(body.get("n", 1))
        return (status, {"error": "no"}) if len(asked) == 1 else chat_reply(asked[-1])

    with fake_service(prover) as url:
        rows, _ = sampled(tmp_path, 2, url=url, samples_per_request=4)
    assert len(rows) == 8 and asked == [4, 1, 3, 4]


def test_a_server_that_always_refuses_several_is_asked_so_ever_more_rarely(tmp_path):
    asked = []

    def prover(_, body, __):
        asked.append(body.get("n", 1))
        return (400, {"error": "no"}) if asked[-1] > 1 else chat_reply()

    with fake_service(prover) as url:
        rows, _ = sampled(tmp_path, url=url, samples=60, samples_per_request=4)
    assert len(rows) == 60 and sum(count > 1 for count in asked) == 4


@pytest.mark.skipif(os.name != "posix", reason="the stand-in server is a shell script")
def test_a_started_server_finds_its_own_programs_and_a_faithful_tokenizer(tmp_path):
    model = tmp_path / "model"
    write_text(model / "config.json", "{}")
    write_text(model / "tokenizer.json", "{}")
    write_text(model / "tokenizer_config.json", '{"tokenizer_class": "LlamaTokenizer", "a": 1}')
    write_text(tmp_path / "bin" / "ninja", '#!/bin/sh\ncat "$1/tokenizer_config.json"').chmod(0o755)
    server = write_text(tmp_path / "bin" / "vllm", '#!/bin/sh\nninja "$1"')
    server.chmod(0o755)
    url, start = f"http://127.0.0.1:{free_port()}/v1", [str(server), "{tokenizer}"]
    with pytest.raises(LeansieveError, match=r"(?s)Its log ends:.*PreTrainedTokenizerFast"):
        sampled(tmp_path, models=[str(model)], url=url, start=start)
    assert read_json(tmp_path / "p.log") == {"tokenizer_class": "PreTrainedTokenizerFast", "a": 1}


def test_a_server_gets_every_gpu(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 3)
    start = [sys.executable, "-c", "print('on {gpus}')"]
    with pytest.raises(LeansieveError, match="on 3"):
        sampled(tmp_path, url=f"http://127.0.0.1:{free_port()}/v1", start=start)


def test_what_vllm_needs_is_named_before_it_starts(tmp_path, monkeypatch):
    write_text(tmp_path / "python", "#!/bin/sh\necho 'driver is too old' >&2; exit 1").chmod(0o755)
    monkeypatch.setenv("PATH", "")
    for compiler, cause in (("missing", "a C compiler"), (sys.executable, "580.*too old")):
        monkeypatch.setenv("CC", compiler)
        with pytest.raises(LeansieveError, match=cause):
            require_vllm_needs(str(tmp_path / "vllm"))


def test_a_spent_quota_stops_and_keeps_the_samples(tmp_path):
    asked = []
    with fake_service(lambda _, body, __: asked.append(body) or chat_reply()) as url:
        for _ in range(2):
            with pytest.raises(LeansieveError, match="quota is spent"):
                sampled(tmp_path, url=url, requests_per_day=3)
        assert len(sampled(tmp_path, url=url, samples=3)[0]) == len(asked) == 3


def test_keys_come_from_the_named_variable_and_are_never_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-service")
    monkeypatch.setenv("MY_KEY", "s3cret")
    with fake_service(lambda _, __, headers: (401, {"error": headers["Authorization"]})) as url:
        for variable, shown in (
            ("MY_KEY", r"Bearer \[key\]"),
            (None, "Bearer none"),
            ("NO", "set NO"),
        ):
            with pytest.raises(LeansieveError, match=shown):
                sampled(tmp_path, url=url, key_variable=variable)


def test_one_refused_prompt_is_dropped_but_all_refused_is_an_error(tmp_path):
    script = [(400, {"error": "too long"})] * 2 + [chat_reply()]
    with fake_service(lambda *_: script.pop(0)) as url:
        with pytest.raises(LeansieveError, match="too long"):
            sampled(tmp_path, url=url, samples=1)
        rows, dropped = sampled(tmp_path, 2, url=url, samples=1)
    assert (len(rows), dropped) == (1, {"refused": 1})


@pytest.mark.parametrize("style", ["completion", "chat"])
@pytest.mark.heavy
def test_a_local_model_writes_text_and_says_where_it_was_cut(style):
    prover = Prover(models=[INSTRUCT], prompt=style, max_tokens=6, temperature=1)
    prompt = prompt_for({"statement": "theorem t : 1 = 1 := by sorry"}, prover)
    with closing(new_sampler(prover, None)) as sampler:
        first, again = (sampler.complete(prompt, 3, seed=1) for _ in range(2))
    assert len(first) == 3 and first == again and len({reply.text for reply in first}) > 1
    assert any(reply.truncated and reply.text.strip() for reply in first)


@pytest.mark.parametrize("style", ["completion", "chat"])
@pytest.mark.slow
def test_a_real_server_is_started_asked_and_stopped(tmp_path, style):
    port = free_port()
    url = f"http://127.0.0.1:{port}/v1"
    start = real_prover_command(port)
    settings = {"models": [INSTRUCT], "prompt": style, "samples": 2, "samples_per_request": 2}
    rows, dropped = sampled(tmp_path, url=url, start=start, max_tokens=24, **settings)
    assert len(rows) + dropped.total() == 2 and "refused" not in dropped
    assert not answers(url)
