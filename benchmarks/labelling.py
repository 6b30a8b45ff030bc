"""One worker against the community REPL and against one `lean` process per file.

python benchmarks/labelling.py speed --repl PATH
python benchmarks/labelling.py agreement
python benchmarks/labelling.py memory
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import psutil

import leansieve
from leansieve.gen.battery import battery_attempts
from leansieve.gen.mutants.mutating import mutants_of
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.worker.building import compiled_worker
from leansieve.recipes import load_recipe
from leansieve.records import write_records
from leansieve.sources.builtin import builtin_rows


def attempts(count):
    """As the default recipe makes them, without `statement`, which the REPL cannot check."""
    recipe = load_recipe()

    def rows():
        for proof in builtin_rows(100, seed=1):
            yield proof
            yield from mutants_of(proof, recipe.mutants, 1)
            if proof["id"].endswith("-0"):
                yield from battery_attempts(proof, recipe.battery, 1)

    return [{"id": row["id"], "lean": row["lean"]} for row in islice(rows(), count)]


def labelled(rows, **options):
    """Outcomes and seconds, start-up included and nothing cached."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.jsonl"
        write_records(path, rows)
        started = time.perf_counter()
        leansieve.label(path, path, leansieve.LeanOptions(**options), cache=False)
        seconds = time.perf_counter() - started
        return [row["outcome"] for row in leansieve.read_records(path)], seconds


def bare_repl(binary, rows):
    """The REPL at its best: header reused, and none of our audits or limits."""
    started, environment = time.perf_counter(), os.environ | find_toolchain().environment()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([binary], env=environment, **pipes) as repl:

        def ask(**request):
            print(json.dumps(request, ensure_ascii=False), end="\n\n", file=repl.stdin, flush=True)
            return json.loads("".join(iter(repl.stdout.readline, "\n")))

        header = ask(cmd="")["env"]
        for row in rows:
            ask(cmd=row["lean"], env=header)
    return time.perf_counter() - started


def speed(options):
    rows = attempts(options.attempts)
    few = rows[:: max(1, len(rows) // 50)]
    rates = {
        "worker": len(rows) / labelled(rows, workers=1)[1],
        "REPL": len(rows) / bare_repl(options.repl, rows),
        "process per file": len(few) / labelled(few, workers=1, backend="process")[1],
    }
    for name, rate in rates.items():
        print(f"{name}: {rate:.1f} attempts/s; the worker is {rates['worker'] / rate:.2f}x this")


def agreement(options):
    rows = attempts(options.attempts)
    fast, fresh = (
        labelled(rows, backend=name, workers=options.workers)[0] for name in ("worker", "process")
    )
    differing = [(row["id"], a, b) for row, a, b in zip(rows, fast, fresh, strict=True) if a != b]
    print(f"{len(rows)} attempts {dict(Counter(fast))}; outcomes that differ: {differing}")


def memory(options):
    def private_mb(process):
        found = process.memory_info()
        return (found.rss - getattr(found, "shared", 0)) / 2**20

    for count in (options.attempts, options.attempts * 10):
        options_used = {"workers": 1, "timeout": load_recipe().lean.timeout}
        job = threading.Thread(target=labelled, args=(attempts(count),), kwargs=options_used)
        job.start()
        samples, workers = [], set()
        while job.is_alive():
            with suppress(psutil.Error):
                for child in psutil.Process().children():
                    if child.name().startswith("worker"):
                        samples.append(private_mb(child))
                        workers.add(child.pid)
            job.join(0.2)
        medians = [round(np.median(part)) for part in np.array_split(samples, 10)]
        print(f"{count} attempts: the worker's median MB in each tenth {medians}")
        print(f"  peak {max(samples):.0f} MB, {len(workers)} processes in turn")
        print(f"  Python {private_mb(psutil.Process()):.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "agreement", "memory"])
    parser.add_argument("--repl", help="a built community REPL, for `speed`")
    parser.add_argument("--attempts", type=int, default=2000)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    if arguments.part == "speed" and not arguments.repl:
        parser.error("speed needs --repl")
    compiled_worker(find_toolchain())  # Built once for a toolchain, as the REPL is.
    {"speed": speed, "agreement": agreement, "memory": memory}[arguments.part](arguments)
