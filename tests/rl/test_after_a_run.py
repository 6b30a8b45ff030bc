from itertools import combinations
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import INSTRUCT, SHARED, cli, read_rows, write_rows, write_text

import leansieve
from leansieve.rl.pass_at_k import pass_table

CLAIM = "theorem t (n : Nat) : n < n + 1 := by\n  "
ROWS = [
    {"problem": "a", "lean": CLAIM + "omega", "valid": True, "seconds": 1},
    {"problem": "a", "lean": CLAIM + "-- Again.\n  omega", "valid": True},
    {"problem": "a", "lean": CLAIM + "skip\n  omega\n  <;> simp\n  <;> rfl", "valid": True},
    {
        "problem": "a",
        "lean": CLAIM + "exact x",
        "valid": False,
        "error": "Unknown identifier `<x>`",
    },
    {"problem": "b", "lean": "example (n : Nat) (h : n < 0) : n = 7 := by omega", "valid": True},
    {
        "problem": "b",
        "lean": "example : True := trivial",
        "valid": False,
        "outcome": "wrong_statement",
    },
    {"problem": "c", "lean": CLAIM + "decide", "valid": None, "outcome": "timeout", "seconds": 9},
]


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=7), min_size=1, max_size=6))
def test_pass_at_k_equals_a_direct_count(problems):
    table = pass_table([(len(verdicts), sum(verdicts)) for verdicts in problems])
    for k, value in table["pass_at_k"].items():
        assert value == pytest.approx(
            mean(mean(map(any, combinations(v, int(k)))) for v in problems)
        )
    assert max(map(int, table["pass_at_k"])) == min(map(len, problems))


@pytest.mark.skipif(not SHARED.exists(), reason="needs public data that is not in the repository")
def test_pass_at_k_on_real_attempts(tmp_path):
    source, problems = SHARED / "attempts" / "test-minif2f-rllean.jsonl.gz", {}
    for row in leansieve.read_records(source):
        problems.setdefault(row["problem"], []).append(bool(row["valid"]))
    for k, value in leansieve.summarize(source, tmp_path)["pass_at_k"].items():
        direct = mean(mean(map(any, combinations(v, int(k)))) for v in problems.values())
        assert value == pytest.approx(direct)


def test_summarize(tmp_path):
    done = cli("summarize", write_rows(tmp_path / "in.jsonl", ROWS), "--out", tmp_path / "out")
    assert "7 attempts prove 2 of 3 problems" in done.stdout and "pass@1 41.7%" in done.stdout
    assert "caught: wrong_statement 1" in done.stdout and "9.0 s of it on unproved" in done.stdout
    assert "&lt;x&gt;" in (tmp_path / "out" / "summary.html").read_text(encoding="utf-8")


def run_of(prover, solved, problems=range(40)):
    return [
        {"problem": f"p{n}", "prover": prover, "valid": n < solved and sample == 0}
        for n in problems
        for sample in range(2)
    ]


def test_runs_are_compared_on_the_problems_that_they_share(tmp_path):
    runs = [write_rows(tmp_path / "a.jsonl", run_of("x", 24)), tmp_path / "b.jsonl"]
    write_rows(runs[1], run_of("x", 18, range(10, 50)))
    [pair] = leansieve.summarize(runs, tmp_path / "out")["comparisons"]
    lead = pair["pass_at_k"]["2"]
    assert (pair["first"], pair["problems"]) == ("a.jsonl: x", 30)
    assert (lead["first"], lead["second"]) == pytest.approx((14 / 30, 8 / 30))
    assert 0 < lead["interval"][0] < lead["difference"] < lead["interval"][1] < 0.4


def test_goedels_verdicts_and_corrections_are_read(tmp_path):
    def result(name, complete, code=CLAIM + "omega"):
        errors = [] if complete else [{"pos": {"line": 2}, "data": "linarith failed"}]
        return {
            "name": name,
            "code": code,
            "compilation_result": {"complete": complete, "errors": errors},
        }

    rows = [
        result("a_g0", False),
        result("a_g1", False, "None"),
        result("b_g0", True),
        result("b_g1", False),
    ]
    rows += [result("a_g0_corr1", True), result("a_g0_corr2", True)]
    summary = leansieve.summarize(write_rows(tmp_path / "in.json", rows), tmp_path / "out")
    assert (summary["problems"], summary["proved"], summary["audited"]) == (2, 2, 0)
    assert summary["pass_at_k"] == {"1": 0.25, "2": 0.5}
    assert summary["with_corrections"]["pass_at_k"] == {"1": 0.5, "2": 1}


def test_a_table_may_give_the_round_as_text(tmp_path):
    source = write_text(tmp_path / "in.csv", "problem,valid,round\na,false,0\na,true,1\nb,true,0\n")
    assert leansieve.summarize(source, tmp_path / "out")["pass_at_k"] == {"1": 0.5}


def test_a_rows_own_prompt_and_reasoning_are_exported(tmp_path):
    prompt = [{"role": "user", "content": "Prove it."}]
    rows = [
        row | {"prompt": prompt, "reply": f"Hm.\n```lean4\n{row['lean']}\n```"} for row in ROWS[:4]
    ]
    source = write_rows(tmp_path / "in.jsonl", [*rows, ROWS[4]])
    for kind, column in (("sft", "completion"), ("preference", "chosen")):
        leansieve.export(source, tmp_path / "out.jsonl", kind)
        found = read_rows(tmp_path / "out.jsonl")
        assert (found[0]["prompt"], found[0][column][0]["content"]) == (prompt, rows[0]["reply"])
        assert all(isinstance(row["prompt"], list) for row in found)
    assert found[0]["rejected"] == [{"role": "assistant", "content": rows[3]["reply"]}]


@pytest.mark.heavy
def test_a_search_is_replaced_by_what_it_found(tmp_path):
    lean = "theorem t (a b : Nat) : a + b = b + a := by\n  exact?\n"
    row = {
        "lean": lean,
        "valid": True,
        "prompt": "Go.",
        "reply": f"Try exact?\n```lean4\n{lean}```",
    }
    leansieve.export(write_rows(tmp_path / "in.jsonl", [row]), tmp_path / "out.jsonl", "sft")
    [found] = read_rows(tmp_path / "out.jsonl")
    assert found["completion"] == row["reply"].replace("  exact?", "  exact Nat.add_comm a b")


@pytest.mark.heavy
def test_each_command_takes_what_prove_wrote(tmp_path):
    claims = [{"statement": f"theorem t : {n} + 1 = 2 := by sorry"} for n in (1, 2)]
    search, proved = leansieve.SearchOptions(lean_calls=20), tmp_path / "proved.jsonl"
    leansieve.prove(write_rows(tmp_path / "in.jsonl", claims), proved, search=search)
    assert leansieve.label(proved, tmp_path / "out.jsonl").outcomes == {"valid": 1, "no_theorem": 1}
    assert leansieve.export(proved, tmp_path / "sft.jsonl", "sft") == 1
    assert leansieve.summarize(proved, tmp_path / "summary")["pass_at_k"] == {"1": 0.5}


def exported(folder, kind, **options):
    leansieve.export(
        write_rows(folder / "in.jsonl", ROWS), folder / f"{kind}.jsonl", kind, **options
    )
    return read_rows(folder / f"{kind}.jsonl")


def test_exports_are_deduplicated_capped_and_filtered(tmp_path):
    assert [row["problem"] for row in exported(tmp_path, "sft")] == ["a", "a", "b"]
    assert [row["problem"] for row in exported(tmp_path, "sft", pass_rates=(0, 0.5))] == ["b"]
    pair, _ = exported(tmp_path, "preference", per_problem=1)
    assert (
        "by sorry" in pair["prompt"] and "omega" in pair["chosen"] and "exact x" in pair["rejected"]
    )


@pytest.mark.heavy
def test_lean_prunes_proofs_and_flags_contradictory_hypotheses(tmp_path):
    rows = exported(
        tmp_path, "sft", prune=True, flag_vacuous=True, options=leansieve.LeanOptions(workers=1)
    )
    assert [(row["problem"], row["vacuous"]) for row in rows] == [("a", False), ("b", True)]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["SFT", "DPO", "GRPO"])
def test_trls_trainers_take_steps(tmp_path, method):
    import datasets
    import transformers
    import trl

    tokenizer = transformers.AutoTokenizer.from_pretrained(INSTRUCT)
    sizes = {
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), **sizes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path / "model")
    kind = "preference" if method == "DPO" else "sft"
    exported(tmp_path, kind, chat=method == "DPO")
    data = datasets.Dataset.from_json(str(tmp_path / f"{kind}.jsonl"), cache_dir=str(tmp_path))
    settings = {"max_steps": 2, "per_device_train_batch_size": 2, "use_cpu": True, "bf16": False}
    more = {}
    if method == "GRPO":
        settings |= {"num_generations": 2, "max_completion_length": 8}
        more = {"reward_funcs": [leansieve.make_lean_reward(leansieve.LeanOptions(workers=1))]}
        data = data.select_columns(["prompt", "statement"])
    arguments = getattr(trl, f"{method}Config")(
        str(tmp_path / "run"), report_to=[], logging_steps=1, **settings
    )
    trainer = getattr(trl, f"{method}Trainer")(
        str(tmp_path / "model"),
        args=arguments,
        train_dataset=data,
        processing_class=tokenizer,
        **more,
    )
    assert trainer.train().global_step == 2
    assert method != "GRPO" or trainer.state.log_history[0]["lean/valid"] == 0
