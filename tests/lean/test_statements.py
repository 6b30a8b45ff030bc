"""Goals, answers and claims in other columns, on real Lean."""

from contextlib import closing

import pytest
from support import DATA, GOOD, read_rows, write_rows

from leansieve import LeanOptions, label
from leansieve.lean.backends.statement_text import compared_as_text
from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.verdict import Attempt

TWO = "theorem a : 1 < 2 := sorry\ntheorem b : 2 < 3 := sorry\n"
PAIR = "abbrev x : Nat := sorry\ntheorem low : x < 5 := sorry\ntheorem high : 2 < x := sorry\n"
HALF = "def half (n : Nat) : {m // m ≤ n} := ⟨n / 2, sorry⟩\ntheorem t : (half 4).1 = 2 := sorry\n"
TYPES = "inductive A | a\ninductive B | b\ntheorem t : A = B := sorry\n"
SECTION = "variable (a b : Nat) (h : a < b) (k : b < 3)\n"
MORE = [
    (TWO, "theorem b : 2 < 3 := by omega\ntheorem a : 1 < 2 := by omega", True),
    (TWO, "theorem a : 1 < 2 := by omega\ntheorem b : 1 < 2 := a", False),
    (
        PAIR,
        "abbrev x : Nat := 3\ntheorem low : x < 5 := by decide\ntheorem high : 2 < x := by decide",
        True,
    ),
    (
        PAIR,
        "abbrev x : Nat := 0\nabbrev y : Nat := 9\n"
        "theorem low : x < 5 := by decide\ntheorem high : 2 < y := by decide",
        False,
    ),
    (HALF, HALF.replace("sorry⟩", "Nat.div_le_self ..⟩").replace("sorry", "rfl"), True),
    (HALF, HALF.replace("n / 2, sorry", "min n 2, by omega").replace("sorry", "rfl"), False),
    (TYPES, "inductive A | a\ntheorem t : A = A := rfl", False),
    ("def one : Nat := 1\ndef next : Nat := sorry\n" + GOOD, "def one : Nat := 1\n" + GOOD, False),
    ("def f : Nat := sorry\ndef g : Nat := sorry", "def f : Nat := 1", False),
    ("instance : Nonempty Nat := sorry", "instance : Nonempty Nat := ⟨0⟩", True),
    (
        "instance : Inhabited Empty := sorry",
        "unsafe instance : Inhabited Empty := ⟨unsafeCast 0⟩",
        False,
    ),
    ("def f : Empty → Nat := sorry", "def f : Empty → Nat := nofun\n#eval 1", True),
    (SECTION + "example : a < 3 := sorry", SECTION + "example : a < 3 := by omega", True),
    (SECTION + "def d : Fin b := sorry", SECTION + "def d : Fin b := ⟨a, h⟩", True),
    (
        SECTION + "example : a < 1 := sorry",
        SECTION + "variable (no : False)\nexample : a < 1 := no.elim",
        False,
    ),
    (
        SECTION + "theorem t : a < 3 := sorry",
        SECTION + "include h k\ntheorem t : a < 3 := by omega",
        False,
    ),
    (
        "structure P where\n  n : Nat\ntheorem t (p : P) : p.n = p.n := sorry",
        "module\nstructure P where\n  n : Nat\ntheorem t (p : P) : p.n = p.n := rfl",
        True,
    ),
    (
        "opaque c : Nat := 1\ntheorem t : c = c := sorry",
        "opaque c : Nat := 2\ntheorem t : c = c := rfl",
        False,
    ),
    (
        "def n := 1\ntheorem t : n = 2 := sorry",
        'import Lean\nopen Lean Elab Term in\nelab "two" : term => do\n'
        "  addDecl (.defnDecl (mkDefinitionValEx `n [] (mkConst ``Nat) (mkNatLit 2) .abbrev .safe [`n]))\n"
        "  return mkConst `n\n"
        "example : two = 2 := rfl\ndef n := 1\ntheorem other : n = 1 := rfl",
        False,
    ),
    ("theorem t : 1 = sorry := sorry", "theorem t : 1 = 1 := rfl", False),
    ("theorem t : 1 = 1 :=", "theorem t : 1 = 1 := rfl", True),
    ("theorem t : 1 = 1 := by -- to do\n", "theorem t : 1 = 1 := rfl", True),
    ("def n := 1\ntheorem t : n = 2 := sorry", "def n := 2\ntheorem t : n = 2 := rfl", False),
    (
        "def A.n := 1\ndef B.n := 2\nopen A\ntheorem t : n = 2 := sorry",
        "def A.n := 1\ndef B.n := 2\nopen B\ntheorem t : n = 2 := rfl",
        False,
    ),
]
CASES = read_rows(DATA / "statements.jsonl") + [
    {"id": str(number), "statement": statement, "lean": lean, "valid": valid}
    for number, (statement, lean, valid) in enumerate(MORE)
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])


@pytest.fixture(scope="module")
def pool():
    with closing(open_pool(LeanOptions(workers=1, allow_native=True))) as pool:
        yield pool


def labelled(tmp_path, rows, **options):
    path = write_rows(tmp_path / "rows.jsonl", rows)
    label(path, path, LeanOptions(workers=1, **options), cache=False)
    return read_rows(path)


@pytest.mark.heavy
@each_case
def test_every_goal_is_held_to_its_meaning(pool, case):
    verdict = pool.check(Attempt.of(case), 60)
    assert verdict.valid is case["valid"], verdict
    assert verdict.outcome != "error", "the case must fail for its statement alone"


@each_case
def test_comparing_texts_is_right_or_abstains(case):
    verdict = compared_as_text(case["lean"], case["statement"])
    is_hidden_from_text = "unsafe" in case["lean"]  # The audit of messages refuses the word.
    assert verdict.valid is case["valid"] or verdict.outcome == "unchecked" or is_hidden_from_text


def test_comparing_texts_accepts_a_plain_copy():
    filled = PAIR.replace(":= sorry", ":= 3", 1).replace("sorry", "by decide")
    assert compared_as_text("theorem helper : True := trivial\n" + filled, PAIR).valid


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("kind", "claim", "answer", "restates"),
    [
        ("Nat", "(List.range 5).sum = x", "10", False),
        ("Nat", "(List.range 5).sum = x", "(List.range 5).sum", True),
        ("Nat → Nat", "∀ n, n + n = x n", "fun n => n + n", True),
        ("Prop", "(∀ n : Nat, n < n + 1) ↔ x", "∀ n : Nat, n < n + 1", True),
        ("Prop", "(∀ n : Nat, n < n + 1) ↔ x", "True", False),
    ],
)
def test_answers_are_recorded_and_flagged(pool, kind, claim, answer, restates):
    statement = f"abbrev x : {kind} := sorry\ntheorem t : {claim} := sorry\n"
    lean = statement.replace("sorry", answer, 1).replace("sorry", "by first | rfl | simp")
    verdict = pool.check(Attempt(lean, statement), 60)
    (found,) = verdict.fields(lean)["answers"]
    assert (verdict.outcome, found["name"], found["restates"]) == ("valid", "x", restates)
    assert found["value"].startswith(answer[:2])


@pytest.mark.heavy
def test_unknown_names_in_a_claim_are_listed(pool):
    def listed(lean):
        verdict = pool.check(Attempt(lean), 60)
        return verdict.outcome, verdict.fields(lean).get("auto_bound")

    claim = "variable {a : Nat}\ntheorem t {b : Nat} (h : limit < a + b) : "
    assert listed(claim + "limit ≤ a + b := by omega") == ("valid", ["limit"])
    assert listed(claim + "limit = 7 := by omega") == ("error", ["limit"])
    assert listed(claim + "limit = 7 := rfl") == ("error", ["limit"])
    assert listed(GOOD) == ("valid", None)


@pytest.mark.heavy
@pytest.mark.parametrize("backend", ["worker", "process"])
def test_claims_in_other_columns_and_invented_imports(tmp_path, backend):
    claim = "theorem t : two = 2 := by\n"
    header, proof = "import Init\ndef two := 2\n", "theorem t : two = 2 := rfl"
    rows = [
        {"formal_statement": claim, "header": header, "lean": "theorem t : True := trivial"},
        {"formal_statement": claim, "header": header, "code": proof},
        {"formal_statement": claim, "header": header, "proof": "  rfl"},
        {
            "formal_statement": "theorem t : succ 1 = 2 := by",
            "lean": "open Nat\ntheorem t : succ 1 = 2 := rfl",
        },
        {
            "statement": header + claim,
            "lean": f"import Init\nimport Made.Up\ndef two := 2\n{proof}",
        },
        {"statement": f"import Made.Up\n{GOOD}", "lean": f"import Made.Up\n{GOOD}"},
    ]
    rows = labelled(tmp_path, rows, backend=backend)
    outcomes = ["wrong_statement", "valid", "valid", "valid", "error", "environment"]
    assert [row["outcome"] for row in rows] == outcomes
    assert (rows[4]["error_line"], rows[4]["error_kind"]) == (2, "unknown_name")


@pytest.mark.heavy
def test_replies_are_labelled(tmp_path):
    rows = labelled(tmp_path, read_rows(DATA / "replies.jsonl"))
    assert [row["id"] for row in rows if row["outcome"] != "valid"] == []


@pytest.mark.heavy
def test_a_passing_failure_of_the_statement_is_not_remembered():
    with closing(StrictChecker(LeanOptions(), find_toolchain())) as checker:
        statement = "theorem t : True := by\n  sleep 300\n  sorry"
        attempt, patient = Attempt("theorem t : True := trivial", statement), checker._options
        checker._options = LeanOptions(timeout=0.05)
        assert checker.check(attempt, 60).outcome == "environment"
        checker._options = patient
        assert checker.check(attempt, 60).outcome == "valid"
