"""Times the whole `label` command on each back end, and compares its verdicts with the worker's.

python benchmarks/tiers.py FILE --project DIR [--tiers core repl process]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from leansieve.records import read_records, rows_in, write_records


def labelled(source, tier, arguments, folder):
    flags = ["--project", arguments.project, "--backend", tier, "--workers", "1", "--no-cache"]
    command = [sys.executable, "-m", "leansieve", "label", source, "--out", folder / "out.jsonl"]
    started, used = time.perf_counter(), cpu_seconds()
    subprocess.run(
        [*command, *flags, "--timeout", arguments.timeout], check=True, stdout=sys.stderr
    )
    return list(rows_in(folder / "out.jsonl")), time.perf_counter() - started, cpu_seconds() - used


def cpu_seconds():
    """Unlike the clock, these do not count other jobs."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(arguments, folder):
    write_records(folder / "first.jsonl", islice(read_records(arguments.file), 1))
    results = {}
    for tier in ("worker", *arguments.tiers):
        labelled(folder / "first.jsonl", tier, arguments, folder)  # The one-time set-up.
        rows, seconds, cpu = results[tier] = labelled(arguments.file, tier, arguments, folder)
        pairs = list(zip(results["worker"][0], rows, strict=True))
        differing = [
            (ours["id"], ours["outcome"], theirs["outcome"])
            for ours, theirs in pairs
            if (ours["outcome"], ours["error_line"]) != (theirs["outcome"], theirs["error_line"])
        ]
        print(
            f"{tier}: {seconds:.0f} s, {cpu:.0f} s of CPU, {cpu / results['worker'][2]:.1f}x the worker's; "
            f"{len(differing)} of {len(pairs)} outcomes or error lines differ {differing}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--project", required=True)
    parser.add_argument("--tiers", nargs="+", default=["core", "repl"])
    parser.add_argument("--timeout", default="60")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
