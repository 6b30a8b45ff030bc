"""Verdicts in memory, and over HTTP."""

import asyncio
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from support import (
    BAD,
    COMMAND,
    DATA,
    GOOD,
    cli,
    kimina_client,
    read_rows,
    serving,
    wait_until,
    workers,
)

from leansieve import Checker, LeanOptions, LeansieveError
from leansieve.lean.pool.checkers import LocalPool
from leansieve.lean.processes.confinement import can_confine

pytestmark = pytest.mark.heavy

TWO_ERRORS = "theorem t (n : Nat) : n = n ∧ n < 1 := by\n  constructor\n  · rfl\n  · omega\n" + BAD
FALSE = "theorem t : 1 = 2 := sorry"
ENDLESS = "theorem t : True := by\n  sleep 100000\n  trivial"


@pytest.fixture(scope="module")
def checker():
    with Checker(LeanOptions(workers=1)) as checker:
        yield checker


@pytest.fixture(scope="module")
def service():
    with serving([*COMMAND, "serve-lean", "--workers", 1, "--queue-depth", 100]) as started:
        yield started


def test_texts_and_rows_from_any_thread(checker):
    items = [GOOD, {"lean": BAD, "id": 1}, {"code": GOOD, "statement": FALSE, "id": 1}]
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(checker.check, [items] * 4))
    found.append(asyncio.run(checker.check_async(items)))
    assert {tuple(row["outcome"] for row in rows) for rows in found} == {
        ("valid", "error", "wrong_statement")
    }
    with pytest.raises(LeansieveError, match="item 0: the row has no `lean`"):
        checker.check([{"text": GOOD}])


FORKS = f"""
import os, sys, leansieve, psutil
checker = leansieve.Checker(leansieve.LeanOptions(workers=1), cache=True)
checker.check([{GOOD!r} + "--" + os.urandom(8).hex()])
before = psutil.Process().children()
if os.fork() == 0:
    sys.exit(0 if checker.check([{GOOD!r} + "--" + str(os.getpid())])[0]["valid"] else 1)
assert os.wait()[1] == 0 and before and psutil.Process().children() == before
assert all(child.status() != psutil.STATUS_ZOMBIE for child in before)
assert checker.check([{GOOD!r}])[0]["valid"]
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_checks_with_its_own_lean_and_leaves_its_parents():
    subprocess.run([sys.executable, "-c", FORKS], check=True, timeout=120)


def test_the_same_text_is_checked_once_in_a_batch(checker, monkeypatch):
    checks, check = [], LocalPool.check
    monkeypatch.setattr(LocalPool, "check", lambda *given: checks.append(given) or check(*given))
    assert [row["valid"] for row in checker.check([GOOD, BAD, GOOD])] == [True, False, True]
    assert len(checks) == 2


def test_a_group_stops_at_its_first_success(checker):
    rows = [{"lean": lean, "problem": 1} for lean in (GOOD.replace("rfl", "nope"), GOOD, GOOD)]
    found = checker.check([*rows, {"lean": GOOD, "problem": 2}], first_success=True)
    assert [row["outcome"] for row in found] == ["error", "valid", "skipped", "valid"]


def test_a_failure_tells_what_a_repair_needs(checker):
    failed, unfinished = checker.check([TWO_ERRORS, TWO_ERRORS.partition("  · omega")[0]])
    place = ("error_line", "error_column", "accepted_lines", "error_kind")
    assert [failed[name] for name in place] == [4, 4, 3, "tactic_failed"]
    assert [unfinished[name] for name in place[2:]] == [3, "unsolved_goals"]
    assert failed["goals"][0].endswith("n : Nat\n⊢ n < 1") and unfinished["goals"][0].endswith(
        "⊢ n < 1"
    )


def post(service, *snippets, **settings):
    body = {
        "snippets": [{"id": str(n), **snippet} for n, snippet in enumerate(snippets)],
        **settings,
    }
    return httpx.post(f"{service[0]}/api/check", json=body, timeout=120)


def test_kiminas_client_calls_no_false_proof_valid(service):
    cases = read_rows(DATA / "labels.jsonl")
    client = kimina_client(service[0])
    texts = [
        GOOD,
        BAD,
        "example : 1 = 2 := by sorry",
        *(c["lean"] for c in cases if not c["valid"] and not c.get("statement")),
    ]
    results = client.check(texts, batch_size=len(texts), show_progress=False).results
    statuses = [result.analyze().status.value for result in results]
    assert statuses[:3] == ["valid", "lean_error", "sorry"] and "valid" not in statuses[3:]
    assert "server_error" not in statuses
    assert "declaration uses 'sorry'" in str(results[2].response), "older clients look for this"


def test_replies_hold_the_messages_up_to_an_error_and_one_bad_snippet_fails_alone(service):
    errors, gap, changed, missing, own_code, slow = post(
        service,
        {"code": "#check 1\n" + TWO_ERRORS},
        {"code": "example (n : Nat) : n = n := by\n  sorry"},
        {"code": GOOD, "statement": FALSE},
        {"code": 3},
        {"code": GOOD + "#eval 1"},
        {"code": ENDLESS},
        timeout=2,
    ).json()["results"]
    assert [message["pos"]["line"] for message in errors["response"]["messages"]] == [1, 5]
    assert [(s["pos"]["line"], s["goal"]) for s in gap["response"]["sorries"]] == [
        (2, "n : Nat\n⊢ n = n")
    ]
    assert (changed["outcome"], own_code["valid"]) == ("wrong_statement", can_confine())
    assert "must be text" in missing["error"] and "timed out" in slow["error"]
    legacy = httpx.post(f"{service[0]}/verify", json={"codes": [{"custom_id": 7, "proof": GOOD}]})
    assert legacy.json()["results"][0].items() >= {"custom_id": "7", "valid": True}.items()


def test_the_server_goes_on_after_an_error_if_it_is_told_to():
    with serving([*COMMAND, "serve-lean", "--workers", "1", "--all-messages"]) as service:
        [result] = post(service, {"code": TWO_ERRORS}).json()["results"]
    assert [message["pos"]["line"] for message in result["response"]["messages"]] == [4, 6]


def test_bad_requests_are_refused(service):
    assert post(service).status_code == 422
    assert post(service, *[{"code": GOOD}] * 101).status_code == 413
    assert httpx.post(f"{service[0]}/api/check", content="[" * 10**5).status_code == 400
    assert httpx.post(f"{service[0]}/api/check", headers={"Origin": "null"}).status_code == 403
    refused = cli("serve-lean", "--host", "0.0.0.0", "--port", 0, env={"LEAN_SERVER_API_KEY": ""})
    assert refused.returncode == 1 and "LEAN_SERVER_API_KEY" in refused.stderr


def test_a_client_that_leaves_frees_the_worker(service):
    body = {"snippets": [{"id": str(n), "code": ENDLESS} for n in range(50)], "timeout": 600}
    with suppress(httpx.ReadTimeout):
        httpx.post(f"{service[0]}/api/check", json=body, timeout=1)
    assert post(service, {"code": GOOD}).json()["results"][0]["valid"]
    assert "leansieve_queued_snippets 0.0" in httpx.get(f"{service[0]}/metrics").text


def test_a_quick_proof_does_not_wait_for_another_clients_batch(service):
    def metric(name):
        found = re.search(rf"(?m)^leansieve_{name} (.*)", httpx.get(f"{service[0]}/metrics").text)
        return float(found[1]) if found else 0

    runaways, timeouts = (
        [{"code": f"{ENDLESS} -- {n}"} for n in range(5)],
        'checks_total{outcome="timeout"}',
    )
    with ThreadPoolExecutor() as threads:
        before = metric(timeouts)
        threads.submit(post, service, *runaways, timeout=1)
        wait_until(lambda: metric("queued_snippets") == 5)
        assert post(service, {"code": f"{GOOD}-- Quick."}).json()["results"][0]["valid"]
        assert metric(timeouts) - before <= 2  # One more may end before we ask.


def test_a_repeated_snippet_is_checked_once_under_each_limit(service):
    def lean_seconds():
        metrics = httpx.get(f"{service[0]}/metrics").text
        return float(re.search(r"(?m)^leansieve_lean_seconds_total (.*)", metrics)[1])

    slow = {"code": ENDLESS.replace("100000", "1200")}
    assert post(service, slow, timeout=1).json()["results"][0]["outcome"] == "timeout"
    before = lean_seconds()
    results = post(service, slow, slow, slow | {"statement": FALSE}, timeout=60).json()["results"]
    assert [result["outcome"] for result in results] == ["valid", "valid", "wrong_statement"]
    assert lean_seconds() - before == pytest.approx(results[0]["time"] + results[2]["time"])


def test_a_killed_worker_costs_no_verdict(service):
    post(service, {"code": GOOD + "-- starts a worker"})
    running = wait_until(lambda: workers(service[1].pid))
    threading.Timer(0.5, lambda: [worker.kill() for worker in running]).start()
    assert post(service, {"code": ENDLESS.replace("100000", "1500")}).json()["results"][0]["valid"]


def test_our_kimina_back_end_works_against_it(service):
    items = [GOOD, BAD, {"lean": GOOD, "statement": FALSE}, "axiom a : False\n" + GOOD]
    with Checker(LeanOptions(backend="kimina", kimina_url=service[0], workers=1)) as remote:
        rows = remote.check(items)
    assert [row["outcome"] for row in rows] == ["valid", "error", "wrong_statement", "axiom"]
    assert rows[1]["error_line"] == 2
