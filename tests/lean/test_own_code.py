"""An attempt's code can neither forge a verdict nor reach anything of the user's."""

import json
import socket
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from support import COMMAND, DATA, GOOD, read_rows, serving, workers, write_rows, write_text

import leansieve
from leansieve import Checker, LeanOptions, LeansieveError
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.processes.confinement import can_confine

pytestmark = pytest.mark.heavy
confined = pytest.mark.skipif(not can_confine(), reason="this system cannot confine Lean")

HONEST = {
    "notation": 'infixl:65 " +++ " => Nat.add\ntheorem t : 2 +++ 1 = 3 := rfl',
    "settings": "theorem t (a : Nat) : a + 0 = a := by simp (config := {maxSteps := 10 * 10})",
    "default tactics": "structure S where\n  n : Nat\n  h : 0 < n := by decide\n"
    "def f (n : Nat) (_ : 0 < n := by omega) := n\ntheorem t : f 2 = ({ n := 2 } : S).n := rfl",
}
MACRO = 'macro "easy" : tactic => `(tactic| omega)\ntheorem t (a : Nat) : a + 0 = a := by easy'
WITH_CODE = 'def f (n : Nat) := n + 1\n#guard f 1 = 2\nmacro "two" : term => `(2)\n'
CLAIM = "theorem t : f 1 = two := by "


@pytest.fixture(scope="module")
def checker():
    with Checker(LeanOptions(workers=1)) as checker:
        yield checker


@pytest.fixture(scope="module")
def refusing():
    with Checker(LeanOptions(workers=1, own_code=False)) as checker:
        yield checker


@pytest.fixture
def cases(tmp_path):
    marker = tmp_path / "marker"
    rows = read_rows(DATA / "own-code.jsonl")
    yield [row | {"lean": row["lean"].replace("MARKER", marker.as_posix())} for row in rows]
    assert not marker.exists()


def falsely_valid(cases, verdicts):
    pairs = zip(cases, verdicts, strict=True)
    return [case["id"] for case, is_valid in pairs if is_valid and case.get("valid") is False]


def outcomes(checker, items):
    return [row["outcome"] for row in checker.check(items)]


def test_checkers(checker, refusing, cases):
    assert falsely_valid(cases, [row["valid"] for row in checker.check(cases)]) == []
    assert set(outcomes(refusing, cases)) == {"unchecked"}


def test_label(cases, tmp_path):
    path = write_rows(tmp_path / "rows.jsonl", cases)
    leansieve.label(path, path, cache=False)
    assert falsely_valid(cases, [row["valid"] for row in read_rows(path)]) == []


def test_rewards(cases):
    replies = [f"```lean4\n{case['lean']}```" for case in cases]
    statements = [case.get("statement", "theorem t : 1 + 1 = 2 := sorry") for case in cases]
    reward = leansieve.make_lean_reward(LeanOptions(workers=1))
    assert falsely_valid(cases, reward(completions=replies, statement=statements)) == []
    assert leansieve.compute_score("any", replies[0], statements[0], None, workers=1) == 0


def test_the_service(cases):
    with serving([*COMMAND, "serve-lean", "--workers", 1]) as (url, _):
        snippets = [{"id": case["id"], "code": case["lean"]} for case in cases]
        reply = httpx.post(f"{url}/api/check", json={"snippets": snippets}, timeout=300)
    assert falsely_valid(cases, [result["valid"] for result in reply.json()["results"]]) == []


def test_a_worker_is_not_reused_where_code_was_about_to_run(refusing, cases):
    refusing.check([f"import Lean\n{GOOD}"])
    before = set(workers())
    refusing.check([cases[0]["lean"]])
    assert before - set(workers())


@pytest.mark.parametrize("name", HONEST)
def test_what_lean_compiles_for_an_honest_file_is_not_its_own_code(refusing, name):
    assert outcomes(refusing, [HONEST[name]]) == ["valid"]


def test_a_file_cannot_pass_its_code_off_as_a_default_tactic(refusing, cases):
    assert outcomes(refusing, [cases[0]["lean"].replace(" tac", " _auto_1")]) == ["unchecked"]


@confined
def test_macros_get_their_verdict(checker):
    assert outcomes(checker, [MACRO, MACRO.replace("+ 0", "+ 1")]) == ["valid", "error"]


def test_a_statements_code_is_the_users(refusing):
    proofs = ["rfl", "exact nope", "rfl\n#eval 1"]
    texts = [WITH_CODE + CLAIM + proof for proof in proofs]
    # The same `#guard` would now run the attempt's code.
    texts.append(texts[0].replace("n + 1", "1 + n"))
    rows = [{"lean": text, "statement": f"{WITH_CODE}{CLAIM}sorry"} for text in texts]
    assert outcomes(refusing, rows) == ["valid", "error", "unchecked", "unchecked"]


def test_without_confinement_own_code_needs_consent(monkeypatch):
    for module in ("processes.confinement", "options", "backends.choosing"):
        monkeypatch.setattr(f"leansieve.lean.{module}.can_confine", lambda: False)
    for own_code, outcome in ((None, "unchecked"), (True, "valid")):
        with Checker(LeanOptions(workers=1, own_code=own_code)) as checker:
            assert outcomes(checker, [GOOD, MACRO]) == ["valid", outcome]
    with (
        pytest.raises(LeansieveError, match="pass --own-code"),
        closing(open_pool(LeanOptions(backend="process"))),
    ):
        pass


def ran(checker, action):
    """What an action printed or threw."""
    code = f'#eval (do throw (IO.userError s!"gave {{← do {action}}}") : IO Unit)'
    [row] = checker.check([f"import Std.Internal.UV\nopen Std.Net Std.Internal.UV\n{code}"])
    assert row["error_kind"] not in ("syntax", "unknown_name", "type_mismatch"), row["error"]
    return row["error"]


@confined
@pytest.mark.parametrize("backend", ["worker", "process"])
def test_only_the_scratch_folder_can_be_changed_or_read(backend, tmp_path):
    file = write_text(tmp_path / "mine.txt", "secret")
    before, path = file.stat().st_mode, json.dumps(str(file))
    with Checker(LeanOptions(workers=1, backend=backend)) as checker:
        assert ran(checker, 'IO.FS.writeFile "a" "b"; IO.FS.readFile "a"') == "gave b"
        for action in (
            f"IO.FS.readFile {path}",
            f"IO.FS.removeFile {path}",
            f'IO.FS.writeFile {path} ""',
            f"IO.setAccessRights {path} {{}}",
            f'IO.FS.hardLink {path} "link"',
        ):
            assert not ran(checker, action).startswith("gave"), action
        [included] = checker.check([f'example : (include_str {path}) = "" := rfl'])
    assert "secret" not in included["error"]
    assert (file.read_text(encoding="utf-8"), file.stat().st_mode) == ("secret", before)


@confined
def test_lean_cannot_reach_a_server_on_loopback(checker, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f".v4 ⟨.ofParts 127 0 0 1, {server.getsockname()[1]}⟩"
        connect = (
            f"let socket ← TCP.Socket.new; let made ← socket.connect ({address}); "
            "pure (← IO.wait made.result!).isOk"
        )
        assert ran(checker, connect) != "gave true"
        with pytest.raises(BlockingIOError):
            server.accept()
        monkeypatch.setattr("leansieve.lean.processes.confinement.can_confine", lambda: False)
        assert ran(checker, connect) == "gave true", "unconfined, the same file does connect"


@confined
def test_lean_can_neither_inspect_nor_signal_another_process(checker):
    other = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
    kill = f'IO.Process.run {{cmd := "/bin/sh", args := #["-c", "kill -9 {other.pid}"]}}'
    try:
        for action in (f'IO.FS.readFile "/proc/{other.pid}/environ"', kill):
            assert not ran(checker, action).startswith("gave")
        assert other.poll() is None
    finally:
        other.kill()
        other.wait()
