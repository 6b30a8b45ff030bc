"""How many old proofs `migrate` recovers, with a built Mathlib.

python benchmarks/migration.py FILE --project DIR
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import leansieve
from leansieve.records import write_records
from leansieve.syntax.files.declarations import claims_of, statement_of
from leansieve.syntax.files.old_spellings import migrate_syntax
from leansieve.system.storage import digest


def shuffled(path, seed):
    """Identical texts count once."""
    texts = {row["lean"] for row in leansieve.read_records(path)}
    return sorted(texts, key=lambda text: digest(seed, text))


def labelled(job, texts, options, cache):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.jsonl"
        write_records(path, ({"id": number, "lean": text} for number, text in enumerate(texts)))
        job(path, path, options, cache=cache)
        return list(leansieve.read_records(path))


def migration(arguments, options):
    drawn = shuffled(arguments.file, arguments.seed)[: 2 * arguments.rows]
    stated = labelled(
        leansieve.label, [statement_of(migrate_syntax(t)) for t in drawn], options, True
    )
    usable = [text for text, row in zip(drawn, stated, strict=True) if row["outcome"] == "sorry"]
    print(f"The project can state {len(usable)} of {len(drawn)} claims")
    texts = usable[: arguments.rows]
    before = labelled(leansieve.label, texts, options, cache=True)
    after = labelled(leansieve.migrate, texts, options, cache=True)
    failing = sum(not row["valid"] for row in before)
    left = Counter(row["error_kind"] or row["outcome"] for row in after if not row["valid"])
    changed = sum(
        claims_of(migrate_syntax(text)) != claims_of(migrate_syntax(row["lean"]))
        for text, row in zip(texts, after, strict=True)
    )
    print(f"{failing} of {len(texts)} fail; migrate recovers {failing - left.total()}")
    print(f"Still failing: {dict(left.most_common())}. Claims changed: {changed}")
    if arguments.out:
        write_records(arguments.out, after)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--project", required=True)
    parser.add_argument("--out", type=Path, help="for the migrated rows")
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    lean = leansieve.LeanOptions(
        project=given.project, timeout=given.timeout, workers=given.workers
    )
    migration(given, lean)
