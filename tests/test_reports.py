"""Files as people publish them. Each case in `reports.jsonl` says what is right, and why."""

import pytest
from support import DATA, cli, read_rows, write_rows

import leansieve
from leansieve.lean.service.protocol import result_of
from leansieve.records.columns import with_our_fields

CASES = read_rows(DATA / "reports.jsonl")


def cases(command):
    found = [case for case in CASES if case["command"] == command]
    return pytest.mark.parametrize("case", found, ids=[case["kind"] for case in found])


@pytest.fixture(scope="module")
def checker():
    with leansieve.Checker(leansieve.LeanOptions(workers=1, own_code=True)) as checker:
        yield checker


@pytest.mark.heavy
@cases("label")
def test_label(case, checker):
    if "file" in case:
        for fields in ({}, {"lean": "formal_proof"}):
            rows = checker.check(leansieve.read_records(DATA / case["file"], fields=fields))
            assert [row["outcome"] for row in rows] == case["outcomes"]
    else:
        [row] = checker.check(
            [{name: case.get(name) for name in ("statement", "header", "reply", "lean")}]
        )
        [again] = checker.check([row])
        assert (
            row["outcome"] == again["outcome"] == case["outcome"]
            and row["statement"] == again["statement"]
        )


@pytest.mark.heavy
def test_an_answer_in_a_claim_is_recorded_and_frees_nothing_else(checker):
    [case] = (case for case in CASES if case["kind"] == "answer_inside_claim")
    lean, statement = case["lean"], case["statement"]
    attempts = [lean, lean.replace("(42)", "(top)"), lean.replace("top = ", "42 = ")]
    chosen, repeated, changed = checker.check(
        {"lean": text, "statement": statement} for text in attempts
    )
    assert chosen["answers"] == [{"name": "answer", "value": "42", "restates": False}]
    assert repeated["answers"][0]["restates"] and changed["outcome"] == "wrong_statement"


@pytest.mark.heavy
@cases("reward")
def test_reward(case):
    reward = leansieve.make_lean_reward(leansieve.LeanOptions(workers=1, **case["options"]))
    assert reward(completions=[case["reply"]], statement=[case["statement"]]) == [case["reward"]]


@pytest.mark.heavy
@cases("serve-lean")
def test_serve_lean(case):
    with leansieve.Checker(leansieve.LeanOptions(workers=1, all_messages=True)) as checker:
        result = result_of(checker.check([case["lean"]])[0], 60)
    assert "declaration uses 'sorry'" in result["response"]["messages"][0]["data"]


@pytest.mark.heavy
@cases("label, summarize")
def test_summarize(case, tmp_path):
    leansieve.label(DATA / case["file"], tmp_path / "out.jsonl")
    summary = leansieve.summarize(tmp_path / "out.jsonl", tmp_path / "summary")
    assert (summary["problems"], summary["proved"]) == (case["problems"], case["proved"])
    assert summary["pass_at_k"].items() >= case["pass_at_k"].items()


@cases("decontam")
def test_decontam(case, tmp_path):
    if "file" in case:
        rows, against = DATA / case["file"], DATA / case["against"]
    else:
        rows = write_rows(tmp_path / "in.jsonl", [{"lean": case["lean"]}])
        against = write_rows(tmp_path / "against.jsonl", [{"lean": case["benchmark"]}])
    fields = dict([case["field"].split("=")]) if "field" in case else None
    leansieve.decontaminate(rows, against, tmp_path / "out.jsonl", fields=fields)
    assert [row["id"] for row in read_rows(tmp_path / "out.jsonl")] == case.get("kept", [])


@pytest.mark.parametrize(
    ("benchmark", "lean", "kept"),
    [
        (
            "b (a b : ℝ) (h : a ^ 2 = b) : a + ∥a - b∥ ≤ 1",
            "t (a b : ℝ) (h : a ^ 2 = b) : a + |a - b| ≤ 1",
            0,
        ),
        (
            "b : is_least {n : ℕ | ∃ k > 0, n = 7 * k} 7",
            "t : IsLeast {n : ℕ | ∃ k, k > 0 ∧ n = 7 * k} 7",
            0,
        ),
        ("contest_1987_p8 (n : ℕ) : n ≤ 112", "contest_1987_p8 : IsGreatest s 112", 0),
        ("problem_1987_p8 (n : ℕ) : n ≤ 112", "problem_1987_p8 : IsGreatest s 112", 1),
    ],
)
def test_other_editions_of_a_benchmark(benchmark, lean, kept, tmp_path):
    rows, against = (
        write_rows(tmp_path / f"{n}.jsonl", [{"lean": f"theorem {claim} := sorry"}])
        for n, claim in enumerate((lean, benchmark))
    )
    assert leansieve.decontaminate(rows, against, tmp_path / "out.jsonl").kept == kept


def test_a_table_with_lean_in_a_benchmarks_folder_is_never_skipped(tmp_path):
    write_rows(tmp_path / "bench" / "a.jsonl", [{"mine": "theorem b (n : Nat) : n = n"}])
    rows = DATA / "files" / "folder_with_metadata" / "rows.jsonl"
    done = cli("decontam", rows, "--against", tmp_path / "bench", "--out", tmp_path / "out.jsonl")
    assert "--field lean=COLUMN" in done.stderr


def test_a_replys_own_header_keeps_the_statements():
    header = "import Init\nimport Std\nset_option maxHeartbeats 9\nopen List\n"
    reply = "```lean4\nimport Init\nset_option maxHeartbeats 5\n\ntheorem t : True := trivial\n```"
    lean = with_our_fields(
        "", {"statement": f"{header}theorem t : True := by sorry", "reply": reply}
    )["lean"]
    assert " ".join(lean.split()) == (
        "import Init import Std set_option maxHeartbeats 5 open List theorem t : True := trivial"
    )


def test_a_row_with_no_header_gets_the_projects_usual_one():
    row = {"formal_statement": "theorem t : True := by", "proof": "trivial"}
    for header in ("", "import Mathlib\n\n"):
        found = with_our_fields("", row, header=header)
        assert all(found[name].startswith(f"{header}theorem") for name in ("lean", "statement"))
