import threading

import pytest
from support import (
    INSTRUCT,
    chat_reply,
    fake_service,
    free_port,
    quota_reply,
    read_rows,
    real_prover_command,
    write_text,
)

import leansieve
from leansieve import LeansieveError, SearchOptions
from leansieve.gen.provers.server import running
from leansieve.recipes.schema import Prover

pytestmark = pytest.mark.heavy


@pytest.fixture(autouse=True)
def own_quota_ledger(tmp_path, monkeypatch):
    monkeypatch.setattr("leansieve.search.sampled.cache_folder", lambda: tmp_path)


def searched(folder, **settings):
    source = write_text(folder / "a.lean", "theorem t (p : Prop) : p → p ∧ p := by sorry")
    leansieve.prove(source, folder / "out.jsonl", search=SearchOptions(**settings))
    return read_rows(folder / "out.jsonl")[0]


def test_errors_return_to_the_prompt_and_models_rotate(tmp_path):
    asked = []

    def gemini(_, body, __):
        asked.append(body["model"])
        prompt = body["messages"][-1]["content"]
        if body["model"] == "daily":
            return quota_reply("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "0s")
        if asked.count("slow") == 1:
            return quota_reply("GenerateRequestsPerMinutePerProjectPerModel", "0.1s")
        step = "intro h\nrfl" if "(h : p)" not in prompt else "exact hh"
        step = "exact ⟨h, h⟩" if "Unknown identifier `hh`" in prompt else step
        return chat_reply(text=f"```lean4\n{step}\n```")

    with fake_service(gemini) as url:
        row = searched(tmp_path, policy=["daily", "slow"], policy_url=url)
    assert row["lean"].endswith("by\n  intro h\n  exact ⟨h, h⟩\n") and asked.count("daily") == 1


def test_a_silent_endpoint_cannot_outlast_the_budget(tmp_path):
    over = threading.Event()
    with fake_service(lambda *_: over.wait(120) and chat_reply()) as url:
        row = searched(tmp_path, policy=["a"], policy_url=url, seconds=1)
        over.set()
    assert not row["proved"] and row["lean_calls"] == 0 and "none in time" in row["error"]


@pytest.mark.parametrize("status", [400, 401])
def test_an_endpoint_that_refuses_everything_stops_the_job(tmp_path, status):
    with (
        fake_service(lambda *_: (status, {"error": "not for you"})) as url,
        pytest.raises(LeansieveError, match="not for you"),
    ):
        searched(tmp_path, policy=["a"], policy_url=url)


SMALL = {"policy": [INSTRUCT], "policy_max_tokens": 12, "lean_calls": 2, "seconds": 300}


def test_a_local_model_proposes(tmp_path):
    assert searched(tmp_path, policy_prompt="completion", **SMALL)["lean_calls"] == 2


@pytest.mark.slow
def test_a_real_server_proposes(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/v1"
    prover = Prover(models=[INSTRUCT], url=url, start=real_prover_command(port))
    with running(prover, tmp_path / "server.log"):
        for style in ("chat", "completion"):
            row = searched(tmp_path, policy_url=url, policy_prompt=style, **SMALL)
            # This server decodes greedily, and a repeated reply is not run again.
            assert row["lean_calls"] >= 1 and row["error"] is None
