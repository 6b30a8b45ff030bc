"""What single tactics prove, in 3 s each: the baseline for `leansieve prove` with Mathlib.

python benchmarks/tactics.py STATEMENTS OUT --project DIR [--split valid]

OUT gets the statements that the project can state, each with the first tactic that proves it.
"""

import argparse
from pathlib import Path

import leansieve
from leansieve.records import write_records
from leansieve.sources.problems import problem_rows
from leansieve.syntax.files.declarations import opening, statement_of
from leansieve.syntax.files.old_spellings import migrate_syntax
from leansieve.text.header import with_header

TACTICS = (
    *("omega", "linarith", "norm_num", "ring", "positivity"),
    *("decide", "simp_all", "nlinarith", "grind", "aesop"),
)


def main(arguments):
    rows = [
        {"id": row["id"], "statement": statement_of(with_header(migrate_syntax(row["statement"])))}
        for row in problem_rows(arguments.statements)
        if arguments.split in (None, row.get("split"))
    ]
    options = leansieve.LeanOptions(project=arguments.project, timeout=3)
    with leansieve.Checker(options, cache=True) as checker:
        stated = checker.check(row["statement"] for row in rows)
        usable = [row for row, own in zip(rows, stated, strict=True) if own["outcome"] == "sorry"]
        attempts = (
            {"problem": row["id"], "lean": f"{opening(row['statement'])} {tactic}", "by": tactic}
            for row in usable
            for tactic in TACTICS
        )
        checked = checker.check(attempts, first_success=True)
    proved = {row["problem"]: row["by"] for row in checked if row["valid"]}
    write_records(arguments.out, (row | {"tactic": proved.get(row["id"])} for row in usable))
    print(f"Of {len(rows)} statements, {len(usable)} compile, and a tactic proves {len(proved)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("statements", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--project", required=True)
    parser.add_argument("--split")
    main(parser.parse_args())
