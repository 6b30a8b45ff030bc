"""Turns each corpus's row into records: a statement, and any proofs that come with it."""

from collections import Counter
from collections.abc import Callable, Iterator

from leansieve.records import Json
from leansieve.sources.statements import informal_text
from leansieve.syntax.files.declarations import opening, statement_of, theorems
from leansieve.syntax.files.goals import as_problem
from leansieve.syntax.replies.assembling import file_in, indented, with_context
from leansieve.syntax.replies.fences import lean_blocks
from leansieve.system import digest
from leansieve.text.header import with_header

Converter = Callable[[Json, Counter[str]], Iterator[Json]]


def _records(
    name: object, text: object, informal: object, proofs: dict[str, str], dropped: Counter[str]
) -> Iterator[Json]:
    statement = as_problem(with_header(text)) if isinstance(text, str) else None
    if statement is None:
        dropped["no theorem"] += 1
        return
    shared = {
        "statement": statement,
        "problem": str(name),
        "informal": informal if isinstance(informal, str) else informal_text({}, statement),
    }
    yield {"id": str(name), **shared}
    for number, (proof, prover) in enumerate(proofs.items()):
        yield {"id": f"{name}-{number}", "lean": with_header(proof), **shared, "prover": prover}


def lean_workbook(row: Json, dropped: Counter[str]) -> Iterator[Json]:
    text = row["formal_statement"] or ""
    found, start = theorems(text), opening(text)
    proofs = {f"{start}\n{indented(block)}\n": "corpus" for block in row["proof"] or [] if block}
    name = found[-1].name if found else None
    informal = row["natural_language_statement"]
    return _grouped(_records(name or digest(text)[:16], text, informal, proofs, dropped))


def _grouped(rows: Iterator[Json]) -> Iterator[Json]:
    """Workbook formalises many a problem several times, as near-copies of one statement."""
    for row in rows:
        words = row["informal"].lower().split()
        yield row | {"group": f"workbook-{digest(words)[:16]}"} if words else row


def goedel_pset(row: Json, dropped: Counter[str]) -> Iterator[Json]:
    text = row["formal_statement"]
    if isinstance(text, str) and isinstance(row.get("header"), str):
        text = with_header(text, row["header"])
    return _records(row["problem_id"], text, row.get("informal_statement"), {}, dropped)


def lean_workbook_proofs(row: Json, dropped: Counter[str]) -> Iterator[Json]:
    proof = row["full_proof"]
    return _grouped(_records(row["problem_id"], proof, None, {proof: "Goedel-Prover"}, dropped))


def numina(row: Json, dropped: Counter[str]) -> Iterator[Json]:
    proofs = {row["formal_proof"]: "model"} if row["formal_proof"] else {}
    if row["formal_ground_truth"] and row["ground_truth_type"] == "complete":
        proofs[row["formal_ground_truth"]] = "human"
    return _records(row["uuid"], row["formal_statement"], row.get("problem"), proofs, dropped)


def deepseek_generation(row: Json, dropped: Counter[str]) -> Iterator[Json]:
    """Replies that stop early hold only sketches, so a fence counts only after the last heading."""
    _, heading, ending = (row["DeepSeek-Prover-V2-7B"] or "").rpartition(
        "### Complete Lean 4 Proof"
    )
    code = file_in(ending, closed_only=True) if heading and lean_blocks(ending) else None
    if not code:
        dropped["truncated reply"] += 1
        return
    lean = with_header(with_context(code, row["header"] or ""))
    statement = statement_of(lean)
    yield {
        "id": digest(lean)[:16],
        "lean": lean,
        "problem": digest(statement or lean)[:16],
        "informal": informal_text({}, (row["header"] or "") + "\n" + code),
        "prover": "DeepSeek-Prover-V2-7B",
    }


CONVERTERS: dict[str, Converter] = {
    "lean-workbook": lean_workbook,
    "goedel-pset": goedel_pset,
    "lean-workbook-proofs": lean_workbook_proofs,
    "numina": numina,
    "deepseek-v2-generation": deepseek_generation,
}
