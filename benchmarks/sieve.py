"""How much Lean time the sieve needs on recorded runs, and how fast it schedules.

python benchmarks/sieve.py replay FILE     rows with `seconds`; their `p_valid` is the model
python benchmarks/sieve.py plot FILE PICTURE
python benchmarks/sieve.py scale
"""

import math
import random
import sys
import time

import numpy as np

from leansieve import read_records
from leansieve.evaluation.lean_time import lean_time, quickest_proofs, shortest_first
from leansieve.evaluation.plots import lean_time_plot
from leansieve.sieve.candidates import Candidates
from leansieve.sieve.replay import can_replay, confirmation_times, recorded, replay

SHUFFLES = 20


def shares(rows, rng):
    """The share of the time to check everything that confirms 95% of the provable theorems."""
    results, scored = [recorded(row) for row in rows], Candidates.of(rows)
    plain, best = scored.scored(None), quickest_proofs(scored, results)
    orders = {
        "shortest first, halved for each failure": shortest_first(plain, results),
        "sieve, chances not learned": replay(plain, results, learns=False),
        "sieve": replay(plain, results),
        "sieve, random scores": replay(plain.scored(rng.random(len(rows))), results),
    }
    if scored.scores is not None:
        orders["sieve, the model's scores"] = replay(scored, results)
        orders["sieve, those scores reversed"] = replay(plain.scored(1 - scored.scores), results)
    orders["perfect knowledge"] = best
    wanted, everything = math.ceil(0.95 * len(best)), sum(seconds for _, seconds in results)
    return {name: confirmation_times(own, wanted)[-1] / everything for name, own in orders.items()}


def on_file(path):
    rows, found = [row for row in read_records(path, ()) if can_replay(row)], []
    for seed in range(SHUFFLES):
        random.Random(seed).shuffle(rows)
        found.append(shares(rows, np.random.default_rng(seed)))
    for name in found[0]:
        mean = np.mean([own[name] for own in found])
        alone = np.mean([own["sieve"] for own in found])
        print(f"{name}: {mean:.1%} ({mean / alone:.2f}x the sieve alone)")


def scale(count=500_000):
    """Few attempts are valid, so that nearly all have to be scheduled."""
    rng, tactics = (
        random.Random(0),
        ["simp", "nlinarith", "omega", "field_simp", "norm_num", "ring"],
    )
    rows = [
        {
            "problem": n // 32,
            "lean": f"theorem t : x = {n} := by\n  "
            + "\n  ".join(rng.choices(tactics, k=rng.randint(1, 20))),
        }
        for n in range(count)
    ]
    results = [
        ("valid" if rng.random() < 0.002 else "error", rng.lognormvariate(1, 1)) for _ in rows
    ]
    started = time.perf_counter()
    checks = sum(1 for _ in replay(Candidates.of(rows), results))
    print(f"{count} attempts, {checks} checks scheduled in {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    if sys.argv[1:] == ["scale"]:
        scale()
    elif len(sys.argv) == 3 and sys.argv[1] == "replay":
        on_file(sys.argv[2])
    elif len(sys.argv) == 4 and sys.argv[1] == "plot":
        lean_time_plot(lean_time(list(read_records(sys.argv[2], ())), {})).savefig(
            sys.argv[3], dpi=110
        )
    else:
        sys.exit(__doc__)
