"""The whole `label` command against the community REPL and LeanInteract, on one core, start-up included.

python benchmarks/speed.py FILE… --long-accepted FILE --project DIR --results DIR
    --repl PATH --lean-interact DIR

Each FILE is a workload: its distinct texts whose claims compile. `--long-accepted` adds one of the long
proofs in that file which Lean accepts, and `--headers` a batch of 64 short proofs under eight headers.
The results folder holds a cache of its own, so the first run times the set-up. It also keeps every
result, so a run can be stopped.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import psutil

import leansieve
from leansieve.lean.verdict import family_of
from leansieve.records import rows_in, write_records
from leansieve.syntax.files.declarations import statement_of
from leansieve.system import digest, write_json
from leansieve.system.storage import read_json
from leansieve.text.lexer import code_tokens

LONG_TOKENS = 500
LONG_PROOFS = 40
HEADERS = (
    *(
        f"import Mathlib\nopen {names}"
        for names in ("Classical", "Finset Nat", "NNReal", "Pointwise")
    ),
    "import Mathlib\nimport Mathlib.Tactic.Ring\nopen Real",
    "import Aesop\nimport Mathlib",
    "import Mathlib.Data.Real.Basic\nimport Mathlib.Tactic.Linarith",
    "import Mathlib.Tactic.Linarith\nimport Mathlib.Data.Complex.Basic",
)


def short_proof(header, number):
    claim = f"(a b : ℝ) (h : a + {number} ≤ b) : a ^ 2 + a ≤ a ^ 2 + b"
    return f"{header}\ntheorem t {claim} := by\n  linarith"


def distinct_texts(file):
    return list(dict.fromkeys(row["lean"] for row in leansieve.read_records(file)))


def with_claims_that_compile(file, checker):
    texts = distinct_texts(file)
    claims = checker.check(statement_of(text) or "" for text in texts)
    usable = [text for text, row in zip(texts, claims, strict=True) if row["outcome"] == "sorry"]
    first = {family_of(text): place for place, text in reversed(list(enumerate(usable)))}
    return sorted(usable, key=lambda text: first[family_of(text)])


def long_and_accepted(file, checker):
    drawn = sorted(distinct_texts(file), key=digest)
    long = (text for text in drawn if len(list(code_tokens(text))) >= LONG_TOKENS)
    return list(islice((text for text in long if checker.check([text])[0]["valid"]), LONG_PROOFS))


def under_eight_headers(*_):
    return [short_proof(header, number) for number in range(8) for header in HEADERS]


def workloads(arguments):
    sources = {
        file.name.split(".")[0]: (with_claims_that_compile, file) for file in arguments.files
    }
    if arguments.long_accepted:
        sources["long-accepted"] = long_and_accepted, arguments.long_accepted
    if arguments.headers:
        sources["headers"] = under_eight_headers, None
    options = leansieve.LeanOptions(project=arguments.project, timeout=arguments.timeout)
    for name, (select, file) in sources.items():
        if not (path := arguments.results / f"{name}.jsonl").exists():
            with leansieve.Checker(options) as checker:
                write_records(path, ({"lean": text} for text in select(file, checker)))
        yield path


def timed(checker, source, arguments):
    """The seconds of a whole command, and its rows."""
    out, took = (source.with_suffix(f".{checker}.{kind}") for kind in ("jsonl", "json"))
    if checker == "label":
        command = ["-m", "leansieve", "label", source, "--out", out, "--workers", "1", "--no-cache"]
    else:
        command = [Path(__file__).with_name("peers.py"), checker, source, out]
        command += ["--path", vars(arguments)[checker.replace("-", "_")]]
    if not took.exists():
        command += ["--project", arguments.project, "--timeout", arguments.timeout]
        started = time.perf_counter()
        subprocess.run([sys.executable, *map(str, command)], check=True, stdout=sys.stderr)
        write_json(took, time.perf_counter() - started)
    return read_json(took), list(rows_in(out))


def compare(source, arguments):
    seconds, ours = timed("label", source, arguments)
    print(
        f"{source.stem}: label takes {seconds:.1f} s, {dict(Counter(r['outcome'] for r in ours))}"
    )
    for peer in ("repl", "lean-interact", "lean"):
        if vars(arguments)[peer.replace("-", "_")]:
            their_seconds, theirs = timed(peer, source, arguments)
            both = [
                [
                    (row["outcome"], row["error_line"] if row["outcome"] == "error" else None)
                    for row in pair
                ]
                for pair in zip(ours, theirs, strict=True)
                if all(row["outcome"] != "timeout" for row in pair)
            ]
            differing = [pair for pair in both if pair[0] != pair[1]]
            print(
                f"  {peer}: {their_seconds:.1f} s, {their_seconds / seconds:.2f}x. Both finish "
                f"{len(both)} rows, and {len(differing)} outcomes or first error lines differ {differing}",
                flush=True,
            )


def main(arguments):
    os.environ["LEANSIEVE_CACHE"] = str(arguments.results / "cache")
    first, again = (arguments.results / f"{name}.jsonl" for name in ("set-up", "start-up"))
    for source in (first, again):
        write_records(source, [{"lean": short_proof("import Mathlib", 1)}])
        print(f"{source.stem}, on every core: {timed('label', source, arguments)[0]:.1f} s")
    sources = list(workloads(arguments))
    psutil.Process().cpu_affinity([arguments.core])
    for source in sources:
        compare(source, arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--long-accepted", type=Path)
    parser.add_argument("--headers", action="store_true")
    parser.add_argument("--project", required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--repl", help="the community REPL's binary")
    parser.add_argument("--lean-interact", help="the folder of LeanInteract's REPL")
    parser.add_argument("--lean", action="store_true", help="also plain `lean`, for its verdicts")
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=30)
    main(parser.parse_args())
