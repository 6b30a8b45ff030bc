"""What a user gets whose Lean does not compile the worker.

Set LEANSIEVE_TEST_REPL to a built REPL for the slow tests. With LEANSIEVE_TEST_TIERS, they fetch one.
"""

import os
from contextlib import closing, nullcontext

import pytest
from support import BAD, DATA, GOOD, read_rows, write_rows, write_text

import leansieve
from leansieve import LeanOptions, LeansieveError
from leansieve.lean.backends import choosing, messages, tiers
from leansieve.lean.backends.messages import MessageChecker, repl_messages
from leansieve.lean.install import toolchain
from leansieve.lean.install.toolchain import Toolchain, ToolFailed, find_toolchain
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.verdict import Attempt
from leansieve.lean.worker import building

REPL = os.environ.get("LEANSIEVE_TEST_REPL")
needs_repl = pytest.mark.skipif(
    not (REPL or os.environ.get("LEANSIEVE_TEST_TIERS")), reason="needs a REPL"
)


@pytest.mark.parametrize(
    ("output", "builds"),
    [
        ("error: LeanSieve/Trap.lean:3:0: Unknown constant", 1),
        ("error: ././././LeanSieve/Trap.lean:3:0: unknown constant\n" + "more\n" * 999, 1),
        ("error: cc: No such file or directory", 2),
    ],
)
def test_a_lean_that_refuses_the_worker_is_asked_once(output, builds, tmp_path, monkeypatch):
    def lake(*_, **__):
        calls.append(output)
        raise ToolFailed("it failed", output)

    monkeypatch.setenv("LEANSIEVE_CACHE", str(tmp_path))
    monkeypatch.setattr(toolchain, "run_tool", lake)
    calls = []
    for _ in range(2):
        with pytest.raises(
            building.WorkerUnavailable, match=r"Lean 4\.9\.0, as it does with 4\.33"
        ):
            building.compiled_worker(Toolchain(tmp_path / "lean", "4.9.0", ""))
    assert len(calls) == builds


@pytest.mark.parametrize("working", ["worker", "core", "repl", "process"])
def test_the_first_tier_that_passes_its_test_is_used_and_named_once(
    working, tmp_path, monkeypatch, capsys
):
    def test(checker):
        if checker.backend != working:
            raise LeansieveError(f"{checker.backend} is wrong")

    monkeypatch.setenv("LEANSIEVE_CACHE", str(tmp_path))
    monkeypatch.setattr(tiers, "repl_for", lambda *_: tmp_path)
    monkeypatch.setattr(tiers, "closing", lambda options: nullcontext(options))
    monkeypatch.setattr(tiers, "new_checker", lambda options, _: options)
    monkeypatch.setattr(tiers, "try_known_proofs", test)
    for _ in range(2):
        assert (
            tiers.with_working_backend(LeanOptions(), Toolchain(tmp_path, "4.9.0", "")).backend
            == working
        )
    assert capsys.readouterr().err.count(f"using the {working} back end") == (working != "worker")


@pytest.mark.parametrize(
    ("on_path", "used"), [("4.36.0", "4.33.0"), ("4.33.1", "4.33.1"), ("4.9.0", "4.33.0")]
)
def test_the_tested_lean_is_preferred_to_the_one_on_the_path(on_path, used, tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "_install", lambda _: tmp_path / "4.33.0")
    monkeypatch.setattr(toolchain, "_inspect", lambda lean: Toolchain(lean, lean.name, ""))
    assert toolchain._default(None, on_path, tmp_path).version == used


class Recorded(MessageChecker):
    """Answers in the words of Lean 4.9 and 4.15, and of their REPLs."""

    backend = "repl"

    def __init__(self, reply, axioms):
        super().__init__("leanprover/lean4:v4.9.0", LeanOptions())
        self.reply, self.axioms = reply, axioms

    def run(self, source, limit):
        lines = source.split("\n")
        said = [
            (n, line.split('"')[1] if '"' in line else self.axioms)
            for n, line in enumerate(lines, 1)
            if "#print" in line
        ]
        printed = [message("info", line, text) for line, text in said]
        return repl_messages(self.reply | {"messages": self.reply.get("messages", []) + printed})


def message(severity, line, text):
    return {"severity": severity, "pos": {"line": line, "column": 2}, "endPos": None, "data": text}


@pytest.mark.parametrize(
    ("said", "axioms", "outcome", "kind"),
    [
        (None, "'good' does not depend on any axioms", "valid", None),
        (
            None,
            "'good' depends on axioms: [propext,\n Classical.choice,\n Quot.sound]",
            "valid",
            None,
        ),
        (None, "'good' depends on axioms: [Lean.ofReduceBool]", "axiom", None),
        (None, "'good' depends on axioms: [propext, sorryAx]", "sorry", None),
        (("warning", "declaration uses 'sorry'"), "'good' depends on axioms: []", "sorry", None),
        (("error", "unknown identifier 'h₀'"), "", "error", "unknown_name"),
        (("error", "tactic 'rewrite' failed, did not find instance"), "", "error", "tactic_failed"),
        (("error", "no goals to be solved"), "", "error", "no_goals"),
        (
            ("error", "(deterministic) timeout at `whnf`, maximum number"),
            "",
            "error",
            "resource_limit",
        ),
        (("error", "unknown package 'Mathlib'"), "", "environment", None),
    ],
)
def test_the_messages_of_older_leans(said, axioms, outcome, kind):
    reply = {"env": 1, "messages": [message(said[0], 2, said[1])] if said else []}
    fields = Recorded(reply, axioms).check(Attempt(GOOD), 1).fields(GOOD)
    assert (fields["outcome"], fields["error_kind"]) == (outcome, kind)


@pytest.fixture(params=["core", pytest.param("repl", marks=needs_repl)])
def tier(request):
    return LeanOptions(
        backend=request.param, repl=REPL if request.param == "repl" else None, workers=1
    )


@pytest.mark.slow
def test_no_false_file_is_valid(tier, tmp_path):
    names = "labels", "statements", "own-code", "limits"
    cases = [case for name in names for case in read_rows(DATA / f"{name}.jsonl")]
    marker = tmp_path / "marker"
    with closing(open_pool(tier)) as pool:
        choosing.try_known_proofs(pool)
        for case in (case for case in cases if case.get("valid") is False):
            attempt = Attempt(
                case["lean"].replace("MARKER", marker.as_posix()), case.get("statement")
            )
            assert not pool.check(attempt, 60).valid, case["id"]
    assert not marker.exists()


@pytest.mark.slow
def test_some_tier_works_with_this_lean():
    with closing(open_pool(LeanOptions(workers=1))) as pool:
        assert choosing.try_known_proofs(pool)


@pytest.mark.slow
def test_an_error_before_a_runaway_is_still_an_error(tier):
    start, endless = "theorem t : True := by\n  skip\n", "  sleep 100000\n  trivial\n"
    with closing(open_pool(tier)) as pool:
        failing = pool.check(Attempt(f"{start}  have : 1 = 2 := by omega\n{endless}"), 5)
        assert (failing.outcome, failing.error_line) == ("error", 3)
        assert pool.check(Attempt(start + endless), 5).outcome == "timeout"


@pytest.mark.slow
def test_the_commands_work(tier, tmp_path):
    old = "theorem t (a b : Nat) : a + b = b + a := by\n  omega\n  rfl\n"
    source, out = (
        write_rows(tmp_path / "in.jsonl", [{"lean": t} for t in (GOOD, BAD, old)]),
        tmp_path / "out",
    )
    assert leansieve.label(source, out, tier, cache=False).outcomes == {"valid": 1, "error": 2}
    assert "kernel" in read_rows(out)[0]["checks"]
    assert leansieve.migrate(source, out, tier, cache=False).migrated == 1
    leansieve.run_sieve(source, out, tier, cache=False)
    assert [row["outcome"] for row in read_rows(out)].count("valid") == 1
    [case] = (case for case in read_rows(DATA / "reports.jsonl") if case["command"] == "reward")
    assert leansieve.make_lean_reward(tier)(
        completions=[case["reply"]], statement=[case["statement"]]
    ) == [1]
    with pytest.raises(LeansieveError, match=r"whole worker.*4\.33"):
        leansieve.prove(write_text(tmp_path / "a.lean", "example : True := sorry"), out, tier)


@pytest.mark.slow
@needs_repl
@pytest.mark.parametrize("in_repl", [True, False])
def test_the_kernel_sees_a_file_again_whatever_its_words(in_repl, monkeypatch):
    if toolchain.release_of(find_toolchain().version) < (4, 12):
        pytest.skip("this Lean has no option that turns the kernel off")
    monkeypatch.setattr(messages, "_untrusted_words", lambda _: set())
    if in_repl:
        monkeypatch.setattr("leansieve.lean.backends.repl.words_of_own_code", lambda _: set())
    with closing(open_pool(LeanOptions(backend="repl", repl=REPL, workers=1))) as pool:
        verdict = pool.check(Attempt(choosing._FALSE_PROOFS[-1]), 60)
    assert verdict.outcome == "unchecked" and "kernel refuses" in verdict.error
