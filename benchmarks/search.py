"""Best-first search, MCTS, and MCTS with a value model, at equal Lean calls and at equal time."""

import argparse
import tempfile
from pathlib import Path

import leansieve


def searched(arguments, **settings):
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "proofs.jsonl"
        options = leansieve.LeanOptions(workers=arguments.workers, project=arguments.project)
        search = leansieve.SearchOptions(**settings)
        leansieve.prove(arguments.statements, out, options, search=search)
        return {row["id"]: row for row in leansieve.read_records(out, ()) if row["proved"]}


def compare(arguments, methods, budget, field, limit):
    found = {name: searched(arguments, **own, **budget) for name, own in methods.items()}
    common = set.intersection(*map(set, found.values()))
    steps = [limit / 10, limit / 4, limit / 2, limit]
    print(f"Proved within {steps} {field}, and the total on the {len(common)} that all prove")
    totals = {name: sum(rows[key][field] for key in common) for name, rows in found.items()}
    for name, rows in found.items():
        counts = [sum(row[field] <= step for row in rows.values()) for step in steps[:-1]]
        ratio = totals[name] / max(totals["MCTS"], 1e-9)
        print(f"  {name}: {[*counts, len(rows)]}, {totals[name]:.0f} ({ratio:.2f} of MCTS)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("statements", nargs="?", default=Path(__file__).with_name("theorems.lean"))
    parser.add_argument("--project")
    parser.add_argument("--value", type=Path, help="a value model trained on other theorems")
    parser.add_argument("--lean-calls", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    methods = {"best-first": {"method": "best-first"}, "MCTS": {}}
    if arguments.value:
        methods["MCTS with values"] = {"value": arguments.value}
    calls = {"lean_calls": arguments.lean_calls, "seconds": 3600}
    compare(arguments, methods, calls, "lean_calls", arguments.lean_calls)
    compare(arguments, methods, {"seconds": arguments.seconds}, "search_seconds", arguments.seconds)
