"""Time and peak memory of the long stages, on more and more real proofs.

python benchmarks/scale.py PROOFS MINIF2F [--rows 30000 300000] [--jobs decontam dataset sieve]

The rows are copies of real proofs, eight for a problem, each copy with a name and a last line of
its own. Their verdicts and times are drawn at random, because only the cost is measured.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import psutil

from leansieve.records import rows_in, write_records

_ATTEMPTS = 8
_DATASET = """
import sys
from leansieve.pipeline import data, workspace
data.build_dataset(workspace.open_workspace(sys.argv[1], None))
"""


def made_rows(proofs, count):
    rng = random.Random(0)
    for number, row in enumerate(islice(cycle(proofs), count // _ATTEMPTS)):
        for attempt in range(_ATTEMPTS):
            name = f"t{number}_{attempt}"
            lean = row["lean"].replace("theorem ", f"theorem {name}_", 1).rstrip()
            yield {
                "id": f"builtin/{name}",
                "problem": f"problem-{number}",
                "lean": f"{lean}\n  all_goals exact {name}\n",
                "valid": rng.random() < 0.05,
                "seconds": rng.lognormvariate(0, 1),
            }


def cost(command, cores=None):
    """Seconds, and the peak memory in bytes of the process with its workers."""
    environment = os.environ | ({"LOKY_MAX_CPU_COUNT": str(cores)} if cores else {})
    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([sys.executable, *map(str, command)], env=environment, **quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, peak


def main(arguments, folder):
    proofs = list(islice(rows_in(arguments.proofs), max(arguments.rows) // _ATTEMPTS))
    source, out = folder / "data" / "clean.jsonl", ["--out", folder / "out.jsonl"]
    commands = {
        "decontam": ["-m", "leansieve", "decontam", source, "--against", arguments.minif2f, *out],
        "dataset": ["-c", _DATASET, folder],
        "sieve": ["-m", "leansieve", "sieve", source, "--replay", *out],
    }
    first = {}
    for count in arguments.rows:
        write_records(source, made_rows(proofs, count))
        for job in arguments.jobs:
            seconds, peak = cost(commands[job])
            report = f"{job}, {count:,} rows: {seconds:.1f} s, peak {peak / 2**20:.0f} MB"
            fewer, earlier, lower = first.setdefault(job, (count, seconds, peak))
            if count > fewer:
                growth = (peak - lower) / (count - fewer)
                report += f"; {seconds / earlier:.1f}x the time, {growth:.0f} bytes more a row"
            elif job == "decontam":
                report += f"; one core takes {cost(commands[job], 1)[0] / seconds:.2f}x as long"
            print(report, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proofs", type=Path)
    parser.add_argument("minif2f", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[30_000, 300_000])
    parser.add_argument("--jobs", nargs="+", default=["decontam", "dataset", "sieve"])
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
