"""How much Lean time the sieve needs on recorded runs.

python benchmarks/sieve.py replay FILE     rows with `seconds`; their `p_valid` is the model
python benchmarks/sieve.py plot FILE PICTURE
"""

import math
import random
import sys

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
    return {
        name: confirmation_times(checks, wanted)[-1] / everything for name, checks in orders.items()
    }


def on_file(path):
    rows, found = [row for row in read_records(path, ()) if can_replay(row)], []
    for seed in range(SHUFFLES):
        random.Random(seed).shuffle(rows)
        found.append(shares(rows, np.random.default_rng(seed)))
    for name in found[0]:
        mean = np.mean([shuffle[name] for shuffle in found])
        alone = np.mean([shuffle["sieve"] for shuffle in found])
        print(f"{name}: {mean:.1%} ({mean / alone:.2f}x the sieve alone)")


if __name__ == "__main__":
    if len(sys.argv) == 3 and sys.argv[1] == "replay":
        on_file(sys.argv[2])
    elif len(sys.argv) == 4 and sys.argv[1] == "plot":
        lean_time_plot(lean_time(list(read_records(sys.argv[2], ())), {})).savefig(
            sys.argv[3], dpi=110
        )
    else:
        sys.exit(__doc__)
