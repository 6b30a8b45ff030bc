"""Our verdicts against plain `lean`'s, just below and above the limits that each proof needs.

python benchmarks/limits.py FILE [--project DIR] [--rows N]

It draws proofs that Lean accepts from FILE, and finds by bisection the least `maxHeartbeats` and
`maxRecDepth` with which plain `lean` accepts each. Both sides then check it at 0.9 and 1.1 times that.
"""

import argparse
import re
from contextlib import closing
from functools import cache
from pathlib import Path

import leansieve
from leansieve.lean.backends.process import PerFileChecker
from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.verdict import Attempt
from leansieve.system import digest
from leansieve.text.header import header_end

SECONDS = 300
PRECISION = 1.04
FACTORS = (0.9, 1.1)


def limited(text, **limits):
    text = re.sub(r"set_option (maxHeartbeats|maxRecDepth) \d+( in)?", "", text)
    end = header_end(text)
    options = "".join(f"\nset_option {name} {value}" for name, value in limits.items())
    return f"{text[:end]}{options}\n{text[end:]}"


def least(accepts, guess):
    """The least limit that is accepted, to within `PRECISION`."""
    low = high = guess
    while not accepts(high):
        low, high = high, 2 * high
    while low > 1 and accepts(low):
        low, high = low // 2, low
    while high > max(low + 1, low * PRECISION):
        middle = (low + high) // 2
        low, high = (low, middle) if accepts(middle) else (middle, high)
    return high


def ladder(text, plain, worker, guesses):
    """For each limit: its name, what plain `lean` needs, and both sides' verdicts around that."""
    for option, guess in guesses.items():

        def under(value, option=option):
            return limited(text, **{"maxHeartbeats": 0, option: value})

        @cache
        def leans(value):
            errors = [
                m for m in plain.run(under(value), TimeLimit(SECONDS)) if m.severity == "error"
            ]
            return ("error", errors[0].line) if errors else ("valid", None)

        needed = least(lambda value: leans(value)[0] == "valid", guess)
        values = [max(1, round(needed * factor)) for factor in FACTORS]
        verdicts = [worker.check(Attempt(under(value)), SECONDS) for value in values]
        ours = [(verdict.outcome, verdict.error_line) for verdict in verdicts]
        yield option, needed, ours, list(map(leans, values))


def main(arguments):
    options = leansieve.LeanOptions(project=arguments.project)
    toolchain = find_toolchain(options.project)
    texts = sorted({row["lean"] for row in leansieve.read_records(arguments.file)}, key=digest)
    proofs = differences = 0
    with (
        closing(PerFileChecker(options, toolchain)) as plain,
        closing(StrictChecker(options, toolchain)) as worker,
    ):
        for text in texts:
            unlimited = Attempt(limited(text, maxHeartbeats=0))
            reply = worker.check_shared(unlimited, None, TimeLimit(arguments.longest))
            if reply["outcome"] != "valid":
                continue
            used = reply["heartbeats"] // 1000 + 1
            process = worker._warm.for_file(text)
            bare = worker._check_in(process, unlimited, None, TimeLimit(SECONDS), bare=True)
            guesses = {"maxHeartbeats": used, "maxRecDepth": 48}
            for option, needed, ours, leans in ladder(text, plain, worker, guesses):
                differences += ours != leans
                spent = f", the worker spends {used}, or {bare['heartbeats'] // 1000} bare"
                spent = spent if option == "maxHeartbeats" else ""
                verdicts = "agree" if ours == leans else f"DIFFER: {ours} and {leans}"
                print(f"{digest(text)[:8]} needs {option} {needed}{spent}; {verdicts}", flush=True)
            if (proofs := proofs + 1) == arguments.rows:
                break
    print(f"{proofs} proofs; the verdicts differ on {differences} of their {2 * proofs} ladders")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--project")
    parser.add_argument("--rows", type=int, default=30)
    parser.add_argument("--longest", type=float, default=30, help="skip proofs that take longer")
    main(parser.parse_args())
