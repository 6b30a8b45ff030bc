"""Time and peak memory of `leansieve decontam` on 10,000 to a million statements.

python benchmarks/decontam.py MINIF2F_FILE
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil


def statement(number, rng):
    def term():
        return f"{rng.randint(2, 99)} {rng.choice('*+-/')} {rng.choice('xy')}"

    return f"theorem t{number} (x y : ℝ) (h : {term()} = y) : {term()} ≤ {term()} := by sorry"


def measure(count, benchmark, folder):
    rng, source = random.Random(0), folder / "statements.jsonl"
    with source.open("w", encoding="utf-8") as file:
        for number in range(count):
            print(json.dumps({"id": number, "statement": statement(number, rng)}), file=file)
    command = ["decontam", source, "--against", benchmark, "--out", folder / "kept.jsonl"]
    process = psutil.Popen([sys.executable, "-m", "leansieve", *command], stderr=subprocess.DEVNULL)
    peak = seconds = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak, seconds = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        time.sleep(0.1)
    print(
        f"{count:>9} statements: {seconds / count * 1e6:.0f} µs of CPU each, peak {peak / 2**20:.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in (10_000, 100_000, 1_000_000):
            measure(size, sys.argv[1], Path(scratch))
