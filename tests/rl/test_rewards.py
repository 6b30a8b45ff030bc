import pickle
import subprocess
import sys

import pytest
from support import COMMAND, GOOD, serving

import leansieve
from leansieve import LeanOptions, LeansieveError
from leansieve.rl import shared_checker

pytestmark = pytest.mark.heavy

ONE = LeanOptions(workers=1)
OPENING = "theorem t (n : Nat) : n + 0 = n ∧ n < n + 1 := by"
STATEMENT = f"{OPENING} sorry"


def fenced(lean):
    return f"Plan.\n```lean4\n{lean}\n```"


def test_only_a_valid_proof_of_the_statement_is_paid():
    reward = pickle.loads(pickle.dumps(leansieve.make_lean_reward(ONE)))
    completions = [
        [{"role": "assistant", "content": fenced(f"{OPENING} omega")}],
        "\n  omega\n```",
        *(fenced(STATEMENT), fenced("theorem t : True := trivial"), "No idea."),
    ]
    prompts = ["", f"```lean4\n{OPENING}", "", "", ""]
    found = reward(prompts=prompts, completions=completions, statement=[STATEMENT] * 5, other=None)
    assert found == [1, 1, 0, 0, 0] and reward.__name__ == "lean_reward"
    assert leansieve.compute_score("any", fenced("omega"), STATEMENT, None, workers=1) == 1
    with pytest.raises(LeansieveError, match="needs a `statement`"):
        reward(completions=[GOOD])


def test_verls_ways_of_calling():
    truth, extra = "The theorem is checked by Lean.", {"formal_statement": STATEMENT, "index": 0}
    replies = [fenced(f"{OPENING} omega"), fenced(GOOD)]
    assert leansieve.compute_score("any", replies[0], truth, extra, workers=1, tokenizer=None) == 1
    batch = {"data_sources": ["any"] * 2, "ground_truths": [truth] * 2, "extra_infos": [extra] * 2}
    paid, unpaid = leansieve.compute_score(solution_strs=replies, **batch, workers=1)
    assert (paid["score"], paid["lean/valid"], unpaid["score"], unpaid["lean/wrong_statement"]) == (
        1,
        1,
        0,
        1,
    )
    named = {
        "data_source": "any",
        "solution_str": replies[0],
        "ground_truth": truth,
        "extra_info": extra,
    }
    assert leansieve.compute_score(**named, workers=1) == paid and paid.keys() == unpaid.keys()
    with pytest.raises(LeansieveError, match="needs a `statement`"):
        leansieve.compute_score("any", replies[0], truth, {}, workers=1)
    with pytest.raises(LeansieveError, match="did you mean `project`"):
        leansieve.compute_score("any", replies[0], STATEMENT, None, projet="mathlib")


def test_trl_is_told_why_a_reward_is_zero():
    metrics, extras = {}, {}
    hooks = {"log_metric": metrics.__setitem__, "log_extra": extras.__setitem__}
    leansieve.make_lean_reward(ONE)(
        completions=["omega", "sorry"], statement=[STATEMENT] * 2, **hooks
    )
    assert (metrics["lean/valid"], metrics["lean/sorry"], metrics["lean/timeout"]) == (0.5, 0.5, 0)
    assert extras["lean_outcome"] == ["valid", "sorry"]


def test_a_reward_can_use_a_running_server():
    with serving([*COMMAND, "serve-lean", "--workers", "1"]) as (url, _):
        paid = [
            leansieve.compute_score("", fenced(p), STATEMENT, kimina_url=url)
            for p in ("omega", GOOD)
        ]
    assert paid == [1, 0]


def test_the_processes_of_a_trainer_share_the_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("LEANSIEVE_CACHE", str(tmp_path))
    monkeypatch.setattr(LeanOptions, "worker_count", lambda _: 12)
    monkeypatch.setattr(shared_checker, "Checker", lambda options: options.workers)
    monkeypatch.setattr(shared_checker, "_checkers", {})
    code = "from leansieve.rl.shared_checker import _rewarding_processes as count; print(count()); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-u", "-c", code], **pipes) as other:
        other.stdout.readline()
        assert shared_checker.checker_for(LeanOptions()) == 6
        other.communicate(b"\n")
    assert shared_checker.checker_for(LeanOptions()) == 12


def test_a_message_may_come_in_blocks():
    blocks = [{"type": "image"}, {"type": "text", "text": fenced(f"{OPENING} omega")}]
    chat = [{"role": "assistant", "content": blocks}]
    assert leansieve.make_lean_reward(ONE)(completions=[chat], statement=[STATEMENT]) == [1]


def test_a_checker_that_fails_is_never_a_silent_zero():
    reward, missing = (
        leansieve.make_lean_reward(LeanOptions(workers=1, timeout=59)),
        f"import Nowhere\n{STATEMENT}",
    )
    with pytest.raises(LeansieveError, match="cannot check these statements"):
        reward(completions=["omega"], statement=[missing])
    with pytest.warns(UserWarning, match="1 completions got no verdict.*Nowhere"):
        assert reward(completions=["omega"] * 2, statement=[missing, STATEMENT]) == [0, 1]
        assert reward(completions=["omega"], statement=[missing]) == [0]
    broken = "theorem t : Nat.nope := by"
    with pytest.warns(UserWarning, match="t: Unknown constant") as warned:
        for reply in (GOOD, fenced(f"{broken} omega")):
            assert reward(completions=[reply], statement=[f"{broken} sorry"]) == [0]
    assert len(warned) == 1


def test_padding_does_not_raise_partial_credit():
    reward = leansieve.make_lean_reward(ONE, partial_credit=0.5)
    half, padding = "constructor\n· rfl\n", "skip\nhave a : 1 = 1 := rfl\n"
    proofs = [
        half + "exact nope",
        padding + half + padding + "exact nope",
        "exact nope",
        padding + "exact nope",
    ]
    proofs += ["have a : 1 = 2 := by\n  exact nope", "exfalso\nexact nope"]
    found = reward(completions=list(map(fenced, proofs)), statement=[STATEMENT] * len(proofs))
    assert 0 < found[0] == found[1] < 0.5 and not any(found[2:])


def test_the_predicted_reward_pays_nothing_for_a_changed_statement(uncalibrated):
    with pytest.warns(UserWarning, match="fool"):
        reward = pickle.loads(pickle.dumps(leansieve.make_reward(uncalibrated)))
    honest = fenced(f"{OPENING} omega")
    completions = [honest, fenced("theorem t : True := trivial"), honest.removesuffix("```")]
    paid, *unpaid = reward(completions=completions, statement=[STATEMENT] * 3)
    assert paid > 0 and unpaid == [0, 0]
