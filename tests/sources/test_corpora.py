import json
from collections import Counter

import pytest
from hub_layouts import HEADER, parquet, write_corpora
from support import GOOD, ROOT, SHARED, write_rows, write_text

from leansieve import LeansieveError
from leansieve.recipes.schema import Source
from leansieve.sources.catalog import CORPORA
from leansieve.sources.corpora import deepseek_generation, lean_workbook
from leansieve.sources.reading import source_rows
from leansieve.syntax.files.old_spellings import migrate_syntax


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    return write_corpora(tmp_path_factory.mktemp("hub"), header="")


def load(kind, path=None, **settings):
    dropped = Counter()
    return list(source_rows("s", Source(kind=kind, path=path, **settings), 0, dropped)), dropped


def test_the_workbook_comes_from_its_json_edition(corpora):
    rows, dropped = load("lean-workbook", corpora / "workbook")
    assert dropped == {"repeated row": 1} and len(rows) == 40 + 20 * 3
    assert rows[0]["problem"] == "lean_workbook_0" and rows[0]["informal"] == "Bound number 0"
    assert rows[0]["statement"].startswith("import Mathlib\n")
    assert rows[3]["lean"].endswith(":= by\n  have h := x\n  omega\n")
    assert len(load("lean-workbook", corpora / "workbook", limit=1)[0]) == 1


@pytest.mark.parametrize(
    "block",
    [
        "have h := by\n  simp\nomega",
        "have h := by\n    simp\n  omega",
        "  have h := by\n    simp\n  omega",
    ],
)
def test_workbook_blocks_come_with_or_without_their_margin(block):
    row = {
        "formal_statement": "theorem t : 1 = 1 :=  by sorry",
        "natural_language_statement": "",
        "proof": [block],
    }
    _, attempt = lean_workbook(row, Counter())
    assert attempt["lean"].endswith(":= by\n  have h := by\n    simp\n  omega\n")


def test_generations_give_their_final_proof_under_a_clean_header(corpora):
    rows, dropped = load("deepseek-v2-generation", corpora / "deepseek")
    assert dropped == {"truncated reply": 4}
    assert all(row["lean"].startswith(f"{HEADER}theorem") for row in rows)
    assert not any("sorry" in row["lean"] for row in rows)


def test_generations_keep_the_definitions_of_their_header():
    claim = "theorem t : f 1 = 1"
    header = f"{HEADER}def f (n : Nat) := n\n\n/-- Easy. -/\n{claim}"
    reply = f"### Complete Lean 4 Proof\n```lean4\n{claim} := rfl\n```"
    [row] = deepseek_generation({"header": header, "DeepSeek-Prover-V2-7B": reply}, Counter())
    assert row["lean"] == f"{HEADER}def f (n : Nat) := n\n\n{claim} := rfl\n"


def test_a_sample_is_seeded_spread_out_and_part_of_a_larger_one(tmp_path):
    path = write_rows(tmp_path / "rows.jsonl", [{"id": n, "lean": GOOD} for n in range(500)])

    def drawn(seed=0, **settings):
        rows = source_rows("s", Source(kind="records", path=path, **settings), seed, Counter())
        return [int(row["id"].removeprefix("s/")) for row in rows]

    few = drawn(sample=20)
    assert few == sorted(few) == drawn(sample=20) != drawn(1, sample=20)
    assert len(few) == 20 and max(few) > 250 and set(few) < set(drawn(sample=40))
    assert max(drawn(sample=20, limit=50)) < 50 and len(drawn(sample=900)) == 500


def test_near_copies_of_one_workbook_problem_share_a_group():
    rows = [
        {"formal_statement": f"theorem t{n} : {n} = {n} := by sorry", "proof": []}
        | {"natural_language_statement": words}
        for n, words in enumerate(["Show  it.", "show it.", "Another."])
    ]
    first, second, third = (next(lean_workbook(row, Counter()))["group"] for row in rows)
    assert first == second != third


def test_numina_skips_unfinished_human_proofs(corpora):
    rows, _ = load("numina", corpora / "numina")
    assert [row.get("prover") for row in rows] == [None, "model"]


def test_the_hub_is_asked_for_the_pinned_revision(corpora, monkeypatch):
    import datasets
    import huggingface_hub

    asked, load_dataset = [], datasets.load_dataset

    def stream(repository, revision, **options):
        asked.append((repository, revision))
        assert options["streaming"]
        return load_dataset(str(corpora / "pset"), **options)

    def download(repository, name, repo_type, revision):
        asked.append((repository, revision))
        return corpora / "workbook" / name

    monkeypatch.setattr(datasets, "load_dataset", stream)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    kinds = ("goedel-pset", "lean-workbook")
    assert all(load(kind, limit=2)[0] for kind in kinds)
    assert asked == [(CORPORA[kind].repository, CORPORA[kind].revision) for kind in kinds]


def test_a_column_mismatch_is_named(tmp_path):
    parquet(tmp_path, [{"problem_id": "a", "proof": GOOD}])
    with pytest.raises(LeansieveError, match=r"row 1: .*full_proof, but the row has .*proof"):
        load("lean-workbook-proofs", tmp_path)


def test_goedel_results(tmp_path):
    error = {"pos": {"line": 2}, "data": "no"}
    results = [
        (GOOD, {"pass": True, "complete": True}),
        (GOOD, {"pass": True, "complete": False, "sorries": [{}]}),
        (GOOD, {"pass": False, "complete": False, "errors": [error]}),
        (GOOD, {"pass": False, "complete": False, "system_errors": "TIMEOUT"}),
        (GOOD, {"pass": False, "complete": False, "system_errors": "Broken pipe"}),
        ("None", {"pass": False, "complete": False}),
    ]
    saved = [
        {"name": f"amc_g{number}_corr1", "code": code, "compilation_result": result}
        for number, (code, result) in enumerate(results)
    ]
    rows, dropped = load("goedel-results", write_text(tmp_path / "r.json", json.dumps(saved)))
    assert [(row["problem"], row["outcome"]) for row in rows] == [
        ("amc", outcome) for outcome in ("valid", "sorry", "error", "timeout")
    ]
    assert rows[2]["lean"].split("\n")[rows[2]["error_line"] - 1] == "  rfl"
    assert dropped == {"checker failure": 1, "no proof in the reply": 1}


def test_old_big_operators_are_migrated():
    old = "open Nat in\n∑ k : ℤ in s (∏ j in t, j), ∫ x in a, ∑ i, f i -- ∑ x in s"
    new = "open Nat in\n∑ k : ℤ ∈ s (∏ j ∈ t, j), ∫ x in a, ∑ i, f i -- ∑ x in s"
    assert migrate_syntax(old) == new == migrate_syntax(new)


def test_the_data_manifest_is_true():
    lines = (ROOT / "DATA_MANIFEST.md").read_text(encoding="utf-8").splitlines()
    table = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]
    declared = [row for row in table if len(row) == 5 and "/" in row[1]]
    assert declared == [
        [kind, own.repository, own.revision or "unpinned", own.licence, own.role]
        for kind, own in CORPORA.items()
    ]


@pytest.mark.skipif(not SHARED.exists(), reason="needs public data that is not in the repository")
@pytest.mark.parametrize(
    ("kind", "name", "count"),
    [
        ("goedel-pset", "statements/goedel-pset-sample.jsonl", 1000),
        ("lean-workbook-proofs", "statements/lean-workbook-proofs-sample.jsonl", 200),
        ("records", "statements/lean-workbook-sample.jsonl.gz", 12_000),
        ("records", "statements/minif2f.jsonl", 488),
        ("records", "statements/minif2f-core-valid.jsonl", 55),
        ("goedel-results", "goedel-code_compilation.json", 244),
    ],
)
def test_public_files_load(kind, name, count):
    assert len(load(kind, SHARED / name)[0]) == count
