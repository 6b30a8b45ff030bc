"""Labelling and migration on real attempts, with a built Mathlib.

python benchmarks/mathlib.py speed FILE --project DIR --repl PATH
python benchmarks/mathlib.py migration FILE --project DIR
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import leansieve
from leansieve.lean.client import WorkerLauncher
from leansieve.lean.toolchain import find_toolchain
from leansieve.records import write_records
from leansieve.syntax.declarations import claims_of, statement_of
from leansieve.syntax.header import imports_end
from leansieve.syntax.old_spellings import migrate_syntax
from leansieve.system.storage import digest


def shuffled(path, seed):
    """Identical texts count once. The rows have no `statement`, which the REPL cannot check."""
    texts = {row["lean"] for row in leansieve.read_records(path)}
    return sorted(texts, key=lambda text: digest(seed, text))


def labelled(job, texts, options, cache):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.jsonl"
        write_records(path, ({"id": number, "lean": text} for number, text in enumerate(texts)))
        job(path, path, options, cache=cache)
        return list(leansieve.read_records(path))


class Repl:
    """The community REPL at its best: imports reused, and none of our audits."""

    def __init__(self, binary, options):
        self.binary, self.timeout, self.process = binary, options.timeout, None
        self.environment = os.environ | find_toolchain(options.project).environment()

    def ask(self, **request):
        print(json.dumps(request, ensure_ascii=False), end="\n\n", file=self.process.stdin)
        self.process.stdin.flush()
        lines = []
        while (line := self.process.stdout.readline()).strip():
            lines.append(line)
        return json.loads("".join(lines) or "null")

    def check(self, text):
        """The outcome, and the seconds without imports and restarts."""
        if self.process is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            self.process = subprocess.Popen([self.binary], env=self.environment, **pipes)
            self.headers = {}
        imports, rest = text[: imports_end(text)], text[imports_end(text) :]
        if imports not in self.headers:
            self.headers[imports] = self.ask(cmd=imports)["env"]
        limit, started = threading.Timer(self.timeout, self.process.kill), time.perf_counter()
        limit.start()
        reply = self.ask(cmd=rest, env=self.headers[imports])
        limit.cancel()
        seconds = time.perf_counter() - started
        if reply is None:
            self.close()
            return {"outcome": "timeout", "seconds": seconds}
        failed = reply.get("sorries") or any(
            message["severity"] == "error" for message in reply.get("messages", ())
        )
        return {"outcome": "error" if failed else "valid", "seconds": seconds}

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None


def by_repl(binary, texts, options):
    rows, pending = [None] * len(texts), iter(list(enumerate(texts)))

    def work(_):
        repl = Repl(binary, options)
        for number, text in pending:
            rows[number] = repl.check(text)
        repl.close()

    with ThreadPoolExecutor(options.worker_count()) as threads:
        list(threads.map(work, range(options.worker_count())))
    return rows


def speed(arguments, options):
    texts = shuffled(arguments.file, arguments.seed)[: arguments.rows]
    results = {"worker": labelled(leansieve.label, texts, options, cache=False)}
    if arguments.interpreted:
        interpreting = options.model_copy(update={"native_tactics": False})
        results["interpreted"] = labelled(leansieve.label, texts, interpreting, cache=False)
    if arguments.repl:
        results["REPL"] = by_repl(arguments.repl, texts, options)
    ours = results["worker"]
    for name, rows in results.items():
        done = [
            pair
            for pair in zip(ours, rows, strict=True)
            if all(row["outcome"] != "timeout" for row in pair)
        ]
        total, finished = seconds_of(rows), seconds_of(theirs for _, theirs in done)
        differing = sum((a["outcome"] == "valid") != (b["outcome"] == "valid") for a, b in done)
        print(
            f"{name}: {total:.0f} s, {total / seconds_of(ours):.2f}x the worker's time; "
            f"{finished / seconds_of(ours for ours, _ in done):.2f}x on the {len(done)} that both "
            f"finish, where {differing} verdicts differ; {dict(Counter(r['outcome'] for r in rows))}"
        )


def seconds_of(rows):
    return sum(row["seconds"] for row in rows)


def migration(arguments, options):
    drawn = shuffled(arguments.file, arguments.seed)[: 2 * arguments.rows]
    stated = labelled(
        leansieve.label, [statement_of(migrate_syntax(t)) for t in drawn], options, True
    )
    usable = [text for text, row in zip(drawn, stated, strict=True) if row["outcome"] == "sorry"]
    print(f"The project can state {len(usable)} of {len(drawn)} claims")
    texts = usable[: arguments.rows]
    before = labelled(leansieve.label, texts, options, cache=True)
    after = labelled(leansieve.migrate, texts, options, cache=True)
    failing = sum(not row["valid"] for row in before)
    left = Counter(row["error_kind"] or row["outcome"] for row in after if not row["valid"])
    changed = sum(
        claims_of(migrate_syntax(text)) != claims_of(migrate_syntax(row["lean"]))
        for text, row in zip(texts, after, strict=True)
    )
    print(f"{failing} of {len(texts)} fail; migrate recovers {failing - left.total()}")
    print(f"Still failing: {dict(left.most_common())}. Claims changed: {changed}")
    if arguments.out:
        write_records(arguments.out, after)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "migration"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--project", required=True)
    parser.add_argument("--repl", help="a built community REPL, for `speed`")
    parser.add_argument("--interpreted", action="store_true", help="also --no-native-tactics")
    parser.add_argument("--out", type=Path, help="for the migrated rows")
    parser.add_argument("--rows", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    lean = leansieve.LeanOptions(
        project=given.project, timeout=given.timeout, workers=given.workers
    )
    WorkerLauncher(lean, find_toolchain(lean.project)).close()  # Compiled once, as the REPL is.
    {"speed": speed, "migration": migration}[given.part](given, lean)
