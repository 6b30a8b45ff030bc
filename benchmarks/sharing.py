"""How much scoring slows down beside one other busy process.

python benchmarks/sharing.py SHIPPED FILE
"""

import subprocess
import sys
import time
from itertools import islice

import leansieve


def rows_a_second(scorer, texts):
    started = time.perf_counter()
    scorer.score(texts)
    return len(texts) / (time.perf_counter() - started)


def main(model, path):
    scorer = leansieve.load_scorer(model)
    texts = [row["lean"] for row in islice(leansieve.read_records(path), 600)]
    scorer.score(texts[:20])
    alone = rows_a_second(scorer, texts)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            beside = rows_a_second(scorer, texts)
        finally:
            busy.kill()
    print(f"{alone:.0f} rows a second alone, {beside:.0f} beside it: {beside / alone:.2f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
