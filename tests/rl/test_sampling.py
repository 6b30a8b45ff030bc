"""`sample` against an endpoint that replays replies, with real Lean."""

import re
import threading
from collections import Counter
from itertools import combinations
from statistics import mean

import pytest
from support import chat_reply, cli, fake_service, kill_when, read_rows, write_rows

import leansieve

pytestmark = pytest.mark.heavy

PROBLEMS = range(6)
REPLIES = ("omega", "rfl", "cut", "prose")


def claim(number):
    return f"theorem p{number} (n : Nat) : n < n + {number + 1} := by"


class Prover:
    """Goes through `REPLIES` for each problem. It never proves the last, and mends only the even ones."""

    def __init__(self, stalls_after=None):
        self.asked, self.stalls_after, self.lock = Counter(), stalls_after, threading.Lock()
        self.corrections, self.released = [], threading.Event()

    def __call__(self, _path, body, _headers):
        number = int(re.search(r"theorem p(\d)", body["messages"][0]["content"])[1])
        with self.lock:
            stalls = self.asked.total() == self.stalls_after
            if len(body["messages"]) > 1:
                self.corrections.append(body["messages"])
                kind = "rfl" if number % 2 else "omega"
            elif not stalls:
                kind = REPLIES[self.asked[number] % 4]
                self.asked[number] += 1
        if stalls:
            self.released.wait()
            return 500, {}
        kind = "rfl" if (number, kind) == (5, "omega") else kind
        text = "No idea." if kind == "prose" else f"Plan.\n```lean4\n{claim(number)}\n  {kind}\n```"
        return chat_reply(text=text, finish="length" if kind == "cut" else "stop")


@pytest.fixture
def statements(tmp_path):
    rows = [{"name": f"p{number}", "formal_statement": claim(number)} for number in PROBLEMS]
    return write_rows(tmp_path / "in.jsonl", rows)


def direct_count(rows, k):
    verdicts = [[row["valid"] for row in rows if row["problem"] == f"p{n}"] for n in PROBLEMS]
    return mean(mean(map(any, combinations(found, k))) for found in verdicts)


def test_every_reply_is_an_attempt_also_after_a_kill(statements, tmp_path):
    prover, out = Prover(stalls_after=9), tmp_path / "out.jsonl"
    with fake_service(prover) as url:
        command = ["sample", statements, "--out", out, "--prover", "a", "--prover-url", url]

        def has_nine():
            return any(file.read_bytes().count(b"\n") > 9 for file in tmp_path.rglob("*.journal"))

        kill_when(has_nine, *command)
        prover.stalls_after = None
        prover.released.set()
        done = cli(*command)
    rows = read_rows(out)
    assert prover.asked.total() == len(rows) == 24
    assert Counter(row["outcome"] for row in rows) == {"valid": 5, "error": 7, "no_theorem": 12}
    assert f"pass@1 {direct_count(rows, 1):.1%} (" in done.stdout and "pass@4 83.3%" in done.stdout
    assert all(row["reply"] and row["prompt"] and row["round"] == 0 for row in rows)


def test_a_correction_gets_the_error_and_is_no_sample(statements, tmp_path):
    prover, out = Prover(), tmp_path / "out.jsonl"
    with fake_service(prover) as url:
        for _ in range(2):
            summary = leansieve.sample(statements, out, "a", url=url, corrections=2)
    rows = read_rows(out)
    assert (
        Counter(row["round"] for row in rows) == {0: 24, 1: 7, 2: 4}
        and len(prover.corrections) == 11
    )
    first = [row for row in rows if row["round"] == 0]
    assert summary["pass_at_k"] == pytest.approx(
        {str(k): direct_count(first, k) for k in (1, 2, 4)}
    )
    assert summary["with_corrections"]["pass_at_k"]["1"] == pytest.approx(8 / 24)
    assert all(
        "`rfl`" in chat[-1]["content"] and "Plan." in chat[-2]["content"]
        for chat in prover.corrections
    )
    assert leansieve.export(out, tmp_path / "sft.jsonl", "sft") == 5
    assert leansieve.label(out, tmp_path / "again.jsonl").outcomes == Counter(
        row["outcome"] for row in rows
    )


def test_no_reply_is_drawn_if_lean_could_not_check_it(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"statement": f"import Nowhere\n{claim(0)} sorry"}])
    with (
        fake_service(prover := Prover()) as url,
        pytest.raises(leansieve.LeansieveError, match="--project"),
    ):
        leansieve.sample(source, tmp_path / "out.jsonl", "a", url=url)
    assert not prover.asked
