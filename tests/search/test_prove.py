import html
import os
import subprocess
import sys
import textwrap

import pytest
from support import COMMAND, DATA, cli, kill_when, read_rows, write_rows, write_text

import leansieve
from leansieve import LeanOptions, LeansieveError, SearchOptions
from leansieve.model.scorer import Scorer

pytestmark = pytest.mark.heavy

FILE = """\
namespace Demo
def twice {α : Type} : List α → List α
  | [] => []
  | x :: xs => x :: x :: twice xs

/-- <b>Induction</b>, then a witness. -/
theorem even_length {α : Type} (l : List α) : ∃ k, (twice l).length = 2 * k := by sorry

theorem done : 1 = 1 := rfl

theorem residues (n : Nat) : n ^ 2 % 5 ≠ 3 := by
  sorry

theorem finite (n : Nat) (h : n * n + n = 72) : n = 8 := sorry

theorem multiple (d a b : Int) (h : d ∣ a) : d ∣ a * b + d := by sorry
end Demo
"""
FALSE = "theorem claim (n : Nat) : n - 1 < n := by sorry"


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a search")
    source = folder / "my file.lean"
    source.write_bytes(FILE.replace("\n", "\r\n").encode("utf-8-sig"))
    extras = [f"--{name}={folder / name}.jsonl" for name in ("out", "attempts", "goals")]
    console = {"PYTHONIOENCODING": "cp1252", "TMPDIR": str(folder)}
    done = cli("prove", source, *extras, "--trees", folder / "trees", "--seconds", 120, env=console)
    assert "proved 4 of 4" in done.stdout, done.stderr
    return folder


def test_plain_lean_accepts_each_proof(searched):
    rows = read_rows(searched / "out.jsonl")
    assert rows[0]["id"] == "my file.lean:Demo.even_length" and rows[0]["lean_calls"] > 2
    plain = LeanOptions(backend="process")
    summary = leansieve.label(searched / "out.jsonl", searched / "plain.jsonl", plain)
    assert summary.outcomes == {"valid": 4}


def test_attempts_carry_the_labellers_verdicts(searched):
    rows = read_rows(searched / "attempts.jsonl")
    leansieve.label(searched / "attempts.jsonl", searched / "again.jsonl")
    again = read_rows(searched / "again.jsonl")
    assert [row["valid"] for row in rows] == [row["valid"] for row in again]
    assert {row["valid"] for row in rows if "parent" in row} == {True, False}
    assert {row["parent"] for row in rows if "parent" in row} <= {row["id"] for row in rows}


def test_a_benchmark_theorems_subgoals_leave_with_it(searched):
    for name in ("attempts", "goals"):
        found = leansieve.decontaminate(
            searched / f"{name}.jsonl", searched / "my file.lean", searched / "kept.jsonl"
        )
        assert found.kept == 0 and found.dropped


def test_a_page_shows_the_tree_as_text(searched):
    page = next((searched / "trees").glob("*even_length*")).read_text(encoding="utf-8")
    assert 'class="goal proved"' in page and "⊢ ∃ k" in page and "<script" not in page
    shown = html.unescape(page.partition('<pre id="proof">')[2].partition("</pre>")[0])
    assert read_rows(searched / "out.jsonl")[0]["lean"].count(textwrap.indent(shown, "  ")) == 1
    assert page.count("<code>rename_i ") >= shown.count("rename_i") and "Legend" in page


def test_what_cannot_be_proved_is_not(tmp_path, capsys):
    statements = {
        "false": FALSE,
        "<i>stub": "def f : Nat := sorry\ntheorem t : f = f := by sorry",
        "spoiled": "structure S where\n  n : Fin sorry\ntheorem t : 1 = 1 := by sorry",
        "axiom": "axiom cheat : False\ntheorem t (h : 1 = 1) : 1 = 2 := by sorry",
        "broken": "theorem t : 1 = true := by sorry",
        "empty": "-- nothing",
    }
    rows = [{"id": name, "statement": text} for name, text in statements.items()]
    rows.append({"name": "published", "formal_statement": "theorem t (x : ℝ) : x = x := by\n"})
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    assert leansieve.prove(source, out, search=SearchOptions(lean_calls=25)).proved == 0
    found = {row["id"]: row for row in read_rows(out)}
    assert list(found) == [*statements, "published"] and found["false"]["lean_calls"] == 25
    assert found["false"]["error"] is None and "--project" in found["published"]["error"]
    assert "rests on sorry" in found["spoiled"]["error"] and found["broken"]["error"]
    assert "<i>stub rests on f, stubbed with sorry" in capsys.readouterr().err


def test_a_killed_search_goes_on(tmp_path):
    rows = [{"id": n, "statement": f"{FALSE} -- {n}"} for n in range(3)]
    source, journal = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl.journal"
    arguments = "prove", source, "--out", tmp_path / "out.jsonl", "--seconds", 1, "--workers", 1
    kill_when(lambda: journal.exists() and journal.read_bytes().count(b"\n") > 1, *arguments)
    first = read_rows(journal)[1]["row"]
    assert cli(*arguments).returncode == 0
    rows = read_rows(tmp_path / "out.jsonl")
    assert rows[0] == first and len(rows) == 3 and not journal.exists()


def test_bad_requests_are_refused_before_any_search(tmp_path):
    source, out = write_text(tmp_path / "a.lean", FALSE), tmp_path / "out.jsonl"
    rows = write_rows(tmp_path / "rows.jsonl", [{"statement": FALSE}])
    for arguments, cause in (
        ((rows, rows), "of its own"),
        ((source, tmp_path / "b.lean"), "JSON Lines"),
        ((write_text(tmp_path / "done.lean", "example : 1 = 1 := rfl"), out), "no statement"),
        ((source, out, LeanOptions(backend="process")), "need the whole worker"),
    ):
        with pytest.raises(LeansieveError, match=cause):
            leansieve.prove(*arguments)
    assert "seconds" in cli("prove", source, "--out", out, "--seconds", 0).stderr


@pytest.mark.parametrize("role", ["model", "value"])
def test_each_model_is_asked_about_the_goals_that_it_guides(
    uncalibrated, tmp_path, monkeypatch, role
):
    asked, score = [], Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda s, texts: asked.extend(texts) or score(s, texts))
    claim = "example (a b : Nat) : ∃ c, a + b ≤ c := by sorry"
    source, search = (
        write_text(tmp_path / "a.lean", claim),
        SearchOptions(seconds=120, **{role: uncalibrated}),
    )
    assert leansieve.prove(source, tmp_path / "o.jsonl", search=search).proved
    # The verifier reads a goal with a tactic to try, and the value model reads the goal alone.
    assert asked[0].startswith("example (a : Nat) (b : Nat) : ∃ (c : Nat), a + b ≤ c")
    assert {":= by\n" in text for text in asked} == {role == "model"}


def test_the_prompt_reads_and_prints_lean_under_cp1252(tmp_path):
    source = write_text(
        tmp_path / "my file.lean", "abbrev ℂ := Nat\nexample : ∀ z : ℂ, z = z := sorry"
    )
    done = subprocess.run(
        [*COMMAND, "prove", source, "--interactive"],
        input=f"intro ℓ\nsave {source}\n".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    said = done.stdout.decode().replace("\r\n", "\n")
    assert "ℓ : ℂ\n⊢ ℓ = ℓ" in said and "is the input" in said and "Not saved:" in said


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_prompt_in_a_terminal(tmp_path):
    import pty

    source, saved = write_text(tmp_path / "demo.lean", FILE), tmp_path / "my proof.lean"
    ours, theirs = pty.openpty()
    arguments = [*COMMAND, "prove", source, "--interactive", "--theorem", "Demo.even_length"]
    arguments += ["--seconds", "120"]
    process = subprocess.Popen(arguments, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def answer(line=None):
        if line:
            os.write(ours, f"{line}\n".encode())
        said = b""
        while not said.endswith(b"\n> "):
            said += os.read(ours, 4096)
        return said.decode()

    try:
        assert "⊢ ∃ k" in answer()
        assert "error: " in answer("nonsense")
        assert "case cons" in answer("induction l")
        assert "case cons" not in answer("undo")
        assert "induction" in answer("hint")
        assert "No goals" in answer("auto")
        assert "Wrote" in answer(f"save {saved}") and "Wrote" in answer(f"tree {saved}.html")
        os.write(ours, b"quit\n")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)
    assert leansieve.label(saved, tmp_path / "out.jsonl").outcomes == {"valid": 1}


def test_a_row_is_proved_when_all_its_goals_are(tmp_path):
    two = "theorem a : 1 < 2 := sorry\ndef n := 2\ntheorem b : n < 3 := by sorry\n#check n\n"
    mutual = "mutual\ntheorem a : 1 < 2 := sorry\ntheorem b : 2 < 3 := sorry\nend\n"
    provable = [row["statement"] for row in read_rows(DATA / "problems.jsonl")] + [mutual, two]
    others = [two.replace("1 < 2", "2 < 1"), "abbrev x : Nat := sorry\ntheorem t : x = 1 := sorry"]
    rows = [{"name": "same", "statement": statement} for statement in provable + others]
    source, out = write_rows(tmp_path / "in.jsonl", rows), tmp_path / "out.jsonl"
    leansieve.prove(source, out, search=SearchOptions(seconds=60, lean_calls=30))
    found = read_rows(out)
    assert [row["proved"] for row in found] == [True] * len(provable) + [False] * len(others)
    assert "\npublic def inc (n : Nat) := n + 1\n" in found[0]["lean"]
    assert found[len(provable) - 1]["lean"].endswith("\n#check n\n")
    proved = write_rows(tmp_path / "proved.jsonl", found[: len(provable)])
    assert leansieve.label(proved, proved).outcomes == {"valid": len(provable)}


def test_a_published_sum_is_proved_in_todays_spelling(tmp_path):
    notation = 'notation "∑ " x:max " ∈ " s ", " t => List.sum (List.map (fun x => t) s)\n'
    statement = notation + "theorem t : (∑ i in [1, 2], i) = 3 := by sorry"
    source, out = (
        write_rows(tmp_path / "in.jsonl", [{"statement": statement}]),
        tmp_path / "out.jsonl",
    )
    leansieve.prove(source, out, search=SearchOptions(seconds=60, lean_calls=30))
    [row] = read_rows(out)
    assert row["proved"] and row["statement"] == statement.replace(" in ", " ∈ ")
