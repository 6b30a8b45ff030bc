"""Small corpora in the hub's file layouts. Their Lean is core Lean's, so that it can be labelled."""

import json

import pyarrow
import pyarrow.parquet
from support import write_text

HEADER = "import Init\n\nset_option maxHeartbeats 400000\n\n"


def claim(name, number):
    shape = ("x + {0} > x", "x * {0} ≥ x", "x / {0} ≤ x", "x % {0} < {0}")[number % 4]
    return f"theorem {name}_{number} (x : Nat) : {shape.format(number + 2)}"


def parquet(folder, rows):
    (folder / "data").mkdir(parents=True)
    table = pyarrow.Table.from_pylist(rows)
    pyarrow.parquet.write_table(table, folder / "data" / "train-00000-of-00001.parquet")


def generation(number):
    sketch = f"```lean4\n{claim('ds', number)} := by\n  sorry\n```"
    proof = f"```lean4\n{claim('ds', number)} := by\n  {'omega' if number % 3 else 'rfl'}\n```"
    ending = f"### Complete Lean 4 Proof\n\n{proof[:-9] if number % 10 == 0 else proof}"
    return {
        "header": f"{HEADER}/-- A bound. -/\n{claim('ds', number)}",
        "DeepSeek-Prover-V2-7B": f"### Plan\n{sketch}\n{ending}",
    }


def write_corpora(root, header=HEADER):
    """`header` goes before the statements of corpora that have none, in place of Mathlib's."""
    workbook = [
        {
            "natural_language_statement": f"Bound number {n}",
            "answer": "",
            "tags": ["inequality"],
            "formal_statement": f"{header}{claim('lean_workbook', n)}  :=  by sorry",
            "split": "lean_workbook",
            "proof": ["omega", "have h := x\nomega", "rfl"] if n % 2 else [],
        }
        for n in range(40)
    ]
    write_text(root / "workbook" / "lean_workbook.json", json.dumps([*workbook, workbook[0]]))
    steps = pyarrow.Table.from_pylist([{"id": "x", "tactic": "omega"}])
    pyarrow.parquet.write_table(steps, root / "workbook" / "wkbk_1009.parquet")
    pset = [
        {
            "problem_id": f"Goedel-Pset-{n}",
            "informal_statement": "A bound.",
            "formal_statement": f"{HEADER}{claim('pset', n)} := by sorry",
        }
        for n in range(40, 50)
    ]
    parquet(root / "pset", pset)
    proofs = [
        {"problem_id": f"p{n}", "full_proof": f"{HEADER}{claim('p', n)} := by\n  omega"}
        for n in range(50, 70)
    ]
    parquet(root / "workbook-proofs", proofs)
    parquet(root / "deepseek", [generation(n) for n in range(70, 110)])
    numina = {
        "uuid": "u",
        "problem": "A bound.",
        "formal_statement": f"{HEADER}{claim('numina', 1)} := by",
        "formal_proof": f"{HEADER}{claim('numina', 1)} := by omega",
        "formal_ground_truth": f"{HEADER}{claim('numina', 1)} := by sorry",
        "ground_truth_type": "with_sorry",
    }
    parquet(root / "numina", [numina])
    benchmark = {
        "name": "held_back",
        "informal_prefix": "/-- Show it. -/\n",
        "formal_statement": "theorem held_back (n : ℕ) : n * 3 ≥ n := by\n",
    }
    parquet(root / "minif2f", [benchmark | {"split": "test", "header": HEADER, "goal": ""}])
    parquet(root / "minif2f-corrected", [benchmark])
    return root
