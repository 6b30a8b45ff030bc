"""The pool of workers on real attempts, with a built Mathlib.

python benchmarks/pool.py load FILE --project DIR      outcomes when quiet, busy and paused
python benchmarks/pool.py workers FILE --project DIR   two workers against one, in reverse order
python benchmarks/pool.py memory FILE --project DIR    a worker's memory over a long run
"""

import argparse
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

import leansieve
from leansieve.system.parallel import chunks

_BUSY_PROCESSES = 8


def timed(texts, options, meanwhile=lambda: None):
    """Each text's outcome and error line, and the seconds once every worker has started."""
    with leansieve.Checker(options) as checker:
        header = texts[0].partition("theorem")[0]
        checker.check(
            [f"{header}theorem t{n} : True := by sleep 500" for n in range(options.workers)]
        )
        threading.Thread(target=meanwhile).start()
        started = time.perf_counter()
        rows = checker.check(texts)
        return [(row["outcome"], row["error_line"]) for row in rows], time.perf_counter() - started


def differing(first, second):
    return sum(a != b for a, b in zip(first, second, strict=True))


def load(texts, options):
    def pause():
        time.sleep(3)
        workers = psutil.Process().children()
        for worker in workers:
            worker.suspend()
        time.sleep(options.timeout + 2)
        for worker in workers:
            worker.resume()

    quiet, seconds = timed(texts, options)
    print(f"Quiet: {seconds:.0f} s, {dict(Counter(outcome for outcome, _ in quiet))}")
    paused, seconds = timed(texts, options, pause)
    print(f"Paused: {seconds:.0f} s, {differing(quiet, paused)} differ")
    spinning = []
    spin = [sys.executable, "-c", "while True: pass"]
    try:
        busy, seconds = timed(
            texts,
            options,
            lambda: spinning.extend(
                subprocess.Popen(spin, start_new_session=True) for _ in range(_BUSY_PROCESSES)
            ),
        )
    finally:
        for process in spinning:
            process.kill()
    print(f"Busy: {seconds:.0f} s, {differing(quiet, busy)} differ")


def workers(texts, options):
    one, slow = timed(texts, options.model_copy(update={"workers": 1}))
    two, fast = timed(texts[::-1], options)
    print(f"One: {slow:.0f} s. Two: {slow / fast:.2f}x as fast; {differing(one, two[::-1])} differ")


def memory(texts, options):
    outcomes = Counter()
    with leansieve.Checker(options.model_copy(update={"workers": 1})) as checker:
        for part in chunks(texts, 250):
            outcomes.update(row["outcome"] for row in checker.check(part))
            worker = max(psutil.Process().children(), key=lambda child: child.memory_info().rss)
            used = worker.memory_info()
            print(
                f"{outcomes.total()}: {(used.rss - used.shared) / 2**20:.0f} MB in process {worker.pid}",
                flush=True,
            )
    print(dict(outcomes))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (load, workers, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("file", type=Path)
    parser.add_argument("--project", required=True)
    parser.add_argument("--rows", type=int, help="the first so many")
    parser.add_argument("--timeout", type=float, default=10)
    given = parser.parse_args()
    lean = leansieve.LeanOptions(project=given.project, timeout=given.timeout, workers=2)
    parts[given.part](
        [row["lean"] for row in leansieve.read_records(given.file)][: given.rows], lean
    )
