import math
import random
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from support import cli, kill_when, read_rows, write_rows

from leansieve import LeanOptions, LeansieveError, label, run_sieve
from leansieve.evaluation.lean_time import in_order
from leansieve.records import Journal
from leansieve.scoring.rows import identity_of_model, scorer_at
from leansieve.sieve.candidates import Candidates
from leansieve.sieve.limits import Limits
from leansieve.sieve.replay import confirmation_times, recorded
from leansieve.sieve.replay import replay as replay_with
from leansieve.sieve.scheduler import Plan, Scheduler
from leansieve.sieve.scoring import PacedScoring
from leansieve.sieve.trust import is_telling


def replay(candidates, results, **plan):
    return replay_with(Scheduler(candidates, Plan(**plan)), results)


def simulated(seed, theorems=12):
    rng, rows = random.Random(seed), []
    for theorem in range(theorems):
        ease = rng.choice([0, 0, 0.1, 0.3, 0.7])
        for _ in range(8):
            outcome = "valid" if rng.random() < ease else rng.choice(["error"] * 9 + ["timeout"])
            seconds = 300 if outcome == "timeout" else rng.lognormvariate(1, 0.7)
            row = {"id": len(rows), "problem": theorem, "length": rng.randrange(200, 900)}
            rows.append(row | {"outcome": outcome, "seconds": seconds})
    return rows


def provable(rows):
    return {str(row["problem"]) for row in rows if row["outcome"] == "valid"}


def played(tmp_path, rows, **options):
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    return run_sieve(source, out, replay=True, **options), read_rows(out)


@given(st.integers(0, 999))
@pytest.mark.heavy
def test_without_a_budget_every_provable_theorem_is_confirmed_once(tmp_path, seed):
    rows = simulated(seed)
    summary, checks = played(tmp_path, rows)
    assert summary.confirmed.keys() == provable(rows)
    done = set()
    for check in checks:
        assert check["problem"] not in done
        assert check["seconds"] == min(rows[check["id"]]["seconds"], check["limit"] or math.inf)
        done |= {check["problem"]} if check["outcome"] == "valid" else set()


@given(st.integers(0, 999), st.floats(0, 300))
def test_the_budget_holds_and_nothing_unpaid_is_seen(tmp_path, seed, budget):
    rows = simulated(seed)
    summary, checks = played(tmp_path, rows, budget=budget)
    assert summary.lean_seconds <= budget + 1e-6
    paid = {check["id"] for check in checks if check["seconds"] == rows[check["id"]]["seconds"]}
    rng = random.Random(seed)
    changed = [
        row
        if row["id"] in paid
        else row | {"outcome": rng.choice(["valid", "error"]), "seconds": 999}
        for row in rows
    ]
    assert played(tmp_path, changed, budget=budget)[1] == checks


@pytest.mark.slow
def test_a_good_verifier_is_exploited_and_a_poor_one_ignored():
    times = dict.fromkeys(("none", "good", "reversed", "random"), 0)
    for seed in range(4):
        rows, rng = simulated(seed, 250), np.random.default_rng(seed)
        candidates, results = Candidates.of(rows), [recorded(row) for row in rows]
        signal = np.array([2.0 * (row["outcome"] == "valid") for row in rows])
        good = 1 / (1 + np.exp(-signal - rng.normal(size=len(rows))))
        for name, scores in zip(times, (None, good, 1 - good, rng.random(len(rows))), strict=True):
            checks = replay(candidates.scored(scores), results)
            times[name] += confirmation_times(checks, int(0.95 * len(provable(rows))))[-1]
    assert times["good"] < 0.6 * times["none"]
    assert max(times["reversed"], times["random"]) < 1.2 * times["none"]


@pytest.mark.slow
def test_a_verifier_that_only_spots_easy_theorems_buries_no_hard_one():
    times = np.zeros(2)
    for seed in range(4):
        rows, rng = simulated(seed, 500), np.random.default_rng(seed)
        candidates, results = Candidates.of(rows), [recorded(row) for row in rows]
        proofs = np.bincount(candidates.theorems, [row["outcome"] == "valid" for row in rows])
        liking = 2.0 * (proofs > 3) - np.isin(proofs, (1, 2, 3)) + rng.normal(size=len(proofs))
        scores = expit(liking[candidates.theorems] + 0.4 * rng.normal(size=len(rows)))
        times += [
            confirmation_times(replay(own, results), int(0.95 * len(provable(rows))))[-1]
            for own in (candidates, candidates.scored(scores))
        ]
    assert times[1] < 1.05 * times[0]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("on_first_tries", "on_retries", "between_rivals", "trusted"),
    [(0, 0, 0, False), (0.6, 0, 0, False), (3, 0, 0, True), (0.4, 1, 0, True), (0.6, 0, 1, True)],
)
def test_what_earns_a_verifier_trust(
    direction, on_first_tries, on_retries, between_rivals, trusted
):
    rng = np.random.default_rng(0)
    theorems, rivals = rng.normal(size=(2, 2000)) * [[1], [0.3]]
    retried = rng.random(2000) < 0.15
    odds = np.where(retried, on_retries, on_first_tries) * theorems + between_rivals * rivals
    valid = rng.random(2000) < expit(odds - 1)
    scores = direction * np.column_stack([theorems + rivals, theorems])
    assert is_telling(scores, np.full(2000, valid.mean()), valid, retried) == trusted


def test_a_verifiers_confidence_buys_no_more_than_its_order():
    rows = simulated(0, 100)
    candidates, results = Candidates.of(rows), [recorded(row) for row in rows]
    valid = np.array([row["outcome"] == "valid" for row in rows])
    scores = 0.3 * valid + 0.6 * np.random.default_rng(0).random(len(rows))
    mild, sure = (list(replay(candidates.scored(own), results)) for own in (scores, scores**9))
    assert mild == sure != list(replay(candidates, results))


def test_a_replay_needs_times(tmp_path):
    with pytest.raises(LeansieveError, match="a verdict and `seconds`"):
        played(tmp_path, [{"lean": "x", "valid": True}])


@pytest.mark.parametrize("seed", range(3))
def test_it_stops_by_its_estimate_and_a_whole_run_wastes_little(tmp_path, seed):
    rows = simulated(seed, 80)
    (whole, _), (stopped, _) = played(tmp_path, rows), played(tmp_path, rows, recall=0.9)
    assert whole.unconfirmed == 0 and "no provable theorem left" in str(whole)
    assert len(stopped.confirmed) >= 0.85 * len(provable(rows))
    assert stopped.lean_seconds < 0.5 * whole.lean_seconds
    candidates, results = Candidates.of(rows), [recorded(row) for row in rows]
    plain = sum(check.seconds for check in in_order(candidates, results, range(len(rows))))
    assert whole.lean_seconds < 1.1 * plain
    early, _ = played(tmp_path, rows, budget=300)
    missed = len(provable(rows)) - len(early.confirmed)
    assert missed / 2 < early.unconfirmed < 2 * missed and "estimated" in str(early)


def attempts(*proofs, claim="a", **more):
    """Each proof comes with its failing line, or None."""
    return [
        {"lean": f"theorem t : {claim} := by\n  {proof}", "valid": not line, "error_line": line}
        | {"seconds": 0.5, "id": f"{claim}{number}", **more}
        for number, (proof, line) in enumerate(proofs)
    ]


def test_a_draw_of_theorems_is_sieved_as_a_file_of_them_would_be():
    proofs = ("ring", 2), ("ring\n  rfl", 2), ("ring -- Again.", 2), ("simp_all\n  omega", None)
    rows = [row for claim in ("a", "bb", "c") for row in attempts(*proofs, claim=claim)]
    rows = rows[::2] + rows[1::2]
    kept = [row for row in rows if not row["id"].startswith("bb")]
    drawn = Candidates.of(rows).of_theorems(np.array([True, False, True]))
    results = list(map(recorded, kept))
    checks = list(replay(drawn, results))
    assert checks == list(replay(Candidates.of(kept), results))
    assert [check.outcome for check in checks].count("valid") == 2


def test_more_proofs_of_a_theorem_are_distinct_ones(tmp_path):
    proofs = ("simp", "simp -- Again.", "omega", "norm_num", "nlinarith")
    _, checks = played(tmp_path, attempts(*((proof, None) for proof in proofs)), proofs=3)
    assert len(checks) == 3 and not {"a0", "a1"} <= {check["id"] for check in checks}


def test_what_shares_a_failing_step_or_an_unknown_lemma_goes_last(tmp_path):
    long = "\n  ".join(f"have := {7**n}" for n in range(9))
    rows = attempts(("ring", 2), ("ring\n  rfl", 2), ("-- Or:\n  ring\n  simp", 3), (long, None))
    assert [check["id"] for check in played(tmp_path, rows)[1]] == ["a0", "a3"]
    rows = attempts(("rw [t]", 1), ("rw [u, t]", 1), (long, None), error="fail to show termination")
    assert [check["id"] for check in played(tmp_path, rows)[1]] == ["a0", "a1", "a2"]
    deep = "maximum recursion depth has been reached"
    rows = attempts(("ring\n  <;> simp", 2), ("ring\n  <;> omega", 2), (long, None), error=deep)
    assert [check["id"] for check in played(tmp_path, rows)[1]] == ["a0", "a1", "a2"]
    error = "Unknown identifier `made_up`"
    rows = attempts(("exact made_up", 2), error=error)
    rows += attempts(("rw [made_up]; rfl", 2), (long, None), claim="bb")
    assert "bb0" not in [check["id"] for check in played(tmp_path, rows)[1]]


@pytest.mark.parametrize(
    "heads", [("t : Monotone f{}", "t : Antitone f{}"), ("easy_{} : p", "hard_{} : p")]
)
def test_it_learns_which_kind_of_theorem_is_hard(heads):
    rows = [
        {"lean": f"theorem {heads[number % 2].format(number)} := by\n  simp", "seconds": 1}
        | {"problem": number, "valid": number % 2 == 0}
        for number in range(10, 90)
    ]
    checks = list(replay(Candidates.of(rows), list(map(recorded, rows))))
    assert sum(check.outcome == "valid" for check in checks[:50]) == 40


def test_a_theorem_that_is_false_for_some_numbers_goes_last_and_is_still_checked(tmp_path):
    proofs = [(f"nlinarith [sq_nonneg (x - {n})]", 2) for n in range(6)]
    false, true = "x ≤ x ^ 2", "2 * x ≤ x ^ 2 + 1 + 0 + 0 + 0"
    rows = [
        row | {"lean": row["lean"].replace(f": {name} :=", f"(x : ℝ) : {claim} :=")}
        for name, claim, own in (("a", false, proofs), ("b", true, proofs))
        for row in attempts(*own, claim=name)
    ]
    order = "".join(check["id"][0] for check in played(tmp_path, rows)[1])
    assert order.startswith("b") and order.endswith("a" * 5) and len(order) == 12


def test_a_runaway_check_is_cut_although_all_before_it_were_quick():
    rows = [
        {"problem": number, "length": 100 + number, "outcome": "valid", "seconds": 0.5}
        for number in range(200)
    ]
    rows[150] |= {"outcome": "timeout", "seconds": 600}
    checks = list(replay(Candidates.of(rows), [recorded(row) for row in rows]))
    assert confirmation_times(checks, 199)[-1] < 110
    assert checks[-1].attempt == 150 and checks[-1].seconds == 600


def test_nothing_is_cut_once_nearly_all_provable_theorems_are_confirmed():
    rows = simulated(0, 300)
    for row in rows:
        row["length"] //= 10 if row["outcome"] == "valid" else 1
    checks = list(replay(Candidates.of(rows), [recorded(row) for row in rows]))
    cut = [n for n, check in enumerate(checks) if check.seconds < rows[check.attempt]["seconds"]]
    assert 0 < cut[-1] < 0.5 * len(checks)


def test_a_long_attempt_that_only_repeats_itself_counts_as_short(tmp_path):
    varied = "\n  ".join(f"have := {7**n}" for n in range(9))
    rows = attempts((varied, 2), ("simp" + " <;> try simp" * 15, 2))
    assert len(rows[0]["lean"]) < len(rows[1]["lean"])
    assert played(tmp_path, rows)[1][0]["id"] == "a1"


def test_time_outs_without_a_time_are_charged_at_the_given_limit(tmp_path):
    rows = attempts(("simp", 2)) + attempts(("decide", 2), claim="b", error="TIMEOUT", seconds=None)
    assert played(tmp_path, rows)[0].skipped == 1
    summary, checks = played(tmp_path, rows, options=LeanOptions(timeout=40))
    assert not summary.skipped and checks[-1]["seconds"] == 40 == summary.everything_seconds - 0.5


@pytest.mark.parametrize(
    "option",
    [{"recall": 0}, {"recall": 95}, {"proofs": 0}, {"repair": True}, {"labels": "labels.jsonl"}],
)
def test_impossible_options_are_refused(tmp_path, option):
    with pytest.raises(LeansieveError, match=next(iter(option))):
        played(tmp_path, simulated(0), **option)


@pytest.mark.parametrize(("each", "is_all"), [(1e-5, True), (0.5, False)])
def test_scoring_keeps_to_a_share_of_the_lean_time(tmp_path, monkeypatch, each, is_all):
    rows, clock = simulated(0, 40), [0.0]
    monkeypatch.setattr("leansieve.sieve.scoring.time.monotonic", lambda: clock[0])

    def score(numbers):
        clock[0] += each * len(numbers)
        return [0.2 + 0.6 * (rows[number]["outcome"] == "valid") for number in numbers]

    scoring = PacedScoring(score, len(rows), Journal(tmp_path / "scores", "job"))
    scheduler = Scheduler(Candidates.of(rows), Plan(recall=0.9), scoring)
    spent = sum(check.seconds for check in replay_with(scheduler, list(map(recorded, rows))))
    assert 0 < scoring.seconds <= 0.05 * spent and (scoring.scored > 0.8 * len(rows)) == is_all
    assert (
        PacedScoring(None, len(rows), Journal(tmp_path / "scores", "job")).scored == scoring.scored
    )


def live_rows(theorems, pause=""):
    return [
        {
            "id": f"{number}-{tactic}",
            "lean": f"theorem t (n : Nat) : {'n + 1' if number % 3 else '0'} > n / {number + 1} := by"
            f"\n  {pause}\n  {tactic}\n",
            "valid": True,
        }
        for number in range(theorems)
        for tactic in ("rfl", "sorry", "omega", "first | omega | rfl")
    ]


@pytest.mark.parametrize("model", ["none", "shipped", "server"])
@pytest.mark.heavy
def test_on_real_lean_only_what_lean_confirms_is_reported(tmp_path, request, model):
    source, out = write_rows(tmp_path / "in.jsonl", live_rows(6)), tmp_path / "out.jsonl"
    scorer = None if model == "none" else request.getfixturevalue(model)
    summary = run_sieve(source, out, LeanOptions(workers=1), model=scorer, cache=False)
    assert sorted(name[0] for name in summary.confirmed.values()) == list("1245")
    assert len(read_rows(out)) < 24 and (summary.scoring_seconds > 0) == (model != "none")


@pytest.mark.heavy
def test_a_slow_proof_is_retried_and_a_live_budget_holds(tmp_path):
    rows = [{"lean": "theorem t : True := by\n  sleep 4500\n  trivial"}]
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    assert run_sieve(source, out, cache=False).confirmed
    summary = run_sieve(source, out, budget=1, labels=tmp_path / "labels.jsonl", cache=False)
    assert read_rows(tmp_path / "labels.jsonl") == [], "a cut check is no verdict"
    assert not summary.confirmed and read_rows(out)[0]["limit"] <= 1


@pytest.mark.heavy
def test_a_killed_sieve_resumes(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", live_rows(18, "sleep 60"))
    out, journal = tmp_path / "out.jsonl", tmp_path / "out.jsonl.journal"
    command = ("sieve", source, "--out", out, "--workers", 1, "--no-cache")
    kill_when(lambda: journal.exists() and journal.read_bytes().count(b"\n") > 6, *command)
    earlier = [entry["seconds"] for entry in read_rows(journal)[1:]]
    assert "Confirmed 12 of 18" in cli(*command).stdout
    checks = read_rows(out)
    assert [check["seconds"] for check in checks[: len(earlier)]] == earlier
    finished = [check["id"] for check in checks if check["outcome"] != "timeout"]
    assert len(set(finished)) == len(finished) and not journal.exists()


def test_scores_of_an_unfinished_run_belong_to_a_model_and_not_its_path(
    shipped, uncalibrated, tmp_path
):
    moved = shutil.copytree(shipped, tmp_path / "moved")
    first, same, other = (
        identity_of_model(scorer_at(path)) for path in (shipped, moved, uncalibrated)
    )
    assert first == same != other


@pytest.mark.heavy
def test_it_shares_its_verdicts_with_label_and_counts_repairs_apart(tmp_path):
    claim = f"-- {tmp_path}\ntheorem t (n : Nat) : n < n + {{}} := by\n  {{}}\n"
    rows = [{"lean": claim.format(*own)} for own in ((1, "omega"), (2, "rfl"), (0, "omega"))]
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    options = LeanOptions(workers=1)
    assert run_sieve(source, out, options).lean_seconds > 0
    assert label(source, tmp_path / "labelled.jsonl", options).reused == 3
    summary = run_sieve(source, out, options, repair=True, budget=12, labels=tmp_path / "own.jsonl")
    own, labelled = (read_rows(tmp_path / f"{name}.jsonl") for name in ("own", "labelled"))
    assert sorted(own, key=labelled.index) == labelled
    checks = read_rows(out)
    assert all(check["stored"] and not check["seconds"] for check in checks[:3])
    assert (len(summary.confirmed), len(summary.repaired)) == (1, 1) and summary.lean_seconds <= 12
    assert sorted(check["outcome"] for check in checks[3:]) == ["repaired", "unrepaired"]


def test_quick_proofs_at_first_do_not_shut_out_one_of_five_seconds():
    limits = Limits(60)
    for number in range(200):
        limits.observe(0, limits.best[0], 0.1, True, number % 3 == 0)
    limits.refit()
    assert limits.seconds[limits.best[0]] > 5
