"""How much Lean time the sieve needs on recorded runs, as means over shuffles of their rows.

python benchmarks/sieve.py replay FILE          rows with `seconds`; their `p_valid` is the model
python benchmarks/sieve.py resample FILE        the same, on random draws of its theorems
python benchmarks/sieve.py learners FILE        on such draws, with each of its learners off
"""

import random
import sys
import time
from collections import defaultdict
from itertools import compress

import numpy as np

from leansieve import read_records
from leansieve.evaluation.lean_time import (
    in_order,
    quickest_proofs,
    shortest_first,
    time_to_95,
    times_on_draws,
)
from leansieve.sieve.candidates import Candidates
from leansieve.sieve.faults import Fault
from leansieve.sieve.replay import can_replay, recorded, replay
from leansieve.sieve.scheduler import Plan, Scheduler

SHUFFLES = 20


def sieve(candidates, results, **plan):
    return replay(Scheduler(candidates, Plan(**plan)), results)


def on_one_run(rows, rng):
    results, scored = [recorded(row) for row in rows], Candidates.of(rows)
    plain, best = scored.scored(None), quickest_proofs(scored, results)
    models = {"no model": plain, "random scores": plain.scored(rng.random(len(rows)))}
    if not np.isnan(scored.scores).all():
        models |= {"the model": scored, "its scores reversed": plain.scored(1 - scored.scores)}
    first_success = in_order(plain, results, range(len(rows)))
    yield "seconds to check everything", sum(result.seconds for result in results)
    yield "seconds, stopping at each first success", sum(check.seconds for check in first_success)
    yield "seconds to 95%, perfect knowledge", time_to_95(best, len(best))
    yield "seconds to 95%, shortest first", time_to_95(shortest_first(plain, results), len(best))
    for name, candidates in models.items():
        started = time.process_time()
        seconds = time_to_95(sieve(candidates, results), len(best))
        yield f"{name}: seconds to 95%", seconds
        yield f"{name}: its own seconds until then", time.process_time() - started
        if name in ("no model", "the model"):
            yield f"{name}: seconds to the end", sum(c.seconds for c in sieve(candidates, results))
            checks = list(sieve(candidates, results, recall=0.95))
            recall = sum(check.outcome == "valid" for check in checks) / len(best)
            yield f"{name}: --recall 0.95, seconds", sum(check.seconds for check in checks)
            yield f"{name}: --recall 0.95, share confirmed", recall
            yield f"{name}: --recall 0.95, share of runs at 90%", recall >= 0.9


def over_shuffles(path, measure):
    rows, found = [row for row in read_records(path, ()) if can_replay(row)], defaultdict(list)
    for seed in range(SHUFFLES):
        random.Random(seed).shuffle(rows)
        for name, value in measure(rows, np.random.default_rng(seed)):
            found[name].append(value)
    for name, values in found.items():
        show(name, values)


def over_draws(path):
    rows = [row for row in read_records(path, ()) if can_replay(row)]
    draws = times_on_draws(Candidates.of(rows), [recorded(row) for row in rows], SHUFFLES)
    without, helped = np.array(list(draws)).T
    show("no model: seconds to 95%", without)
    show("the model: seconds to 95%", helped)
    show("the model, as a share of that with none", helped / without)


def without_learners(path, draws=8):
    """The time to 95%, in percent of the time to check everything."""
    rows = [row for row in read_records(path, ()) if can_replay(row)]
    everything, results = Candidates.of(rows).scored(None), [recorded(row) for row in rows]
    rng, found = np.random.default_rng(0), defaultdict(list)
    for _ in range(draws):
        is_drawn = rng.permutation(everything.theorem_count) < 0.8 * everything.theorem_count
        drawn, kept = (
            everything.of_theorems(is_drawn),
            list(compress(results, is_drawn[everything.theorems])),
        )
        provable, total = len(quickest_proofs(drawn, kept)), sum(result.seconds for result in kept)
        uncut = Scheduler(drawn, Plan())
        uncut._may_cut = lambda _: False
        for name, checks in {
            "all three": sieve(drawn, kept),
            "no chances learned": replay(Scheduler(drawn, Plan(), learns=False), kept),
            "no faults learned": sieve(drawn, [result._replace(fault=Fault()) for result in kept]),
            "no limits learned": replay(uncut, kept),
        }.items():
            found[name].append(100 * time_to_95(checks, provable) / total)
    for name, values in found.items():
        show(name, values)


def show(name, values):
    print(f"{name}: {np.mean(values):.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["replay", path]:
            over_shuffles(path, on_one_run)
        case ["resample", path]:
            over_draws(path)
        case ["learners", path]:
            without_learners(path)
        case _:
            sys.exit(__doc__)
