"""The worker against the community REPL and LeanInteract, on one core each, with a built Mathlib.

python benchmarks/speed.py FILE --project DIR --results DIR --repl PATH --lean-interact DIR

Identical texts count once, and only if their claims compile. Every checker gets one theorem's
attempts in a row, as from `label`. Imports are not timed. Each checker's times are kept in the
results folder, so a run can be stopped.
"""

import argparse
import json
import os
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from unittest import mock

import psutil

import leansieve
from leansieve.lean.install.toolchain import find_lake, find_toolchain
from leansieve.lean.pool.checkers import open_pool
from leansieve.lean.speedups.allocator import allocator_variables
from leansieve.lean.verdict import Attempt, family_of
from leansieve.records import Journal, rows_in, write_records
from leansieve.syntax.files.declarations import statement_of
from leansieve.system import digest, tracked
from leansieve.text.header import header_end
from leansieve.text.lexer import blank


def workload(arguments, options):
    texts = list(dict.fromkeys(row["lean"] for row in leansieve.read_records(arguments.file)))
    path = arguments.results / f"{arguments.file.name}.claims.jsonl"
    if not path.exists():
        claims = path.with_suffix(".unchecked")
        write_records(claims, ({"lean": statement_of(text) or "", "text": text} for text in texts))
        leansieve.label(claims, path, options)
        claims.unlink()
    usable = [row["text"] for row in rows_in(path) if row["outcome"] == "sorry"]
    drawn = set(sorted(usable, key=digest)[: arguments.rows])
    return sorted((text for text in usable if text in drawn), key=family_of)


class Worker:
    def __init__(self, options):
        self.pool, self.timeout = open_pool(options), options.timeout

    def check(self, text):
        verdict = self.pool.check(Attempt(text), self.timeout)
        return {"outcome": verdict.outcome, "line": verdict.error_line, "seconds": verdict.seconds}

    def close(self):
        self.pool.close()


class Peer:
    """A REPL at its best: its header reused, and none of our audits."""

    def __init__(self, path, options, variables):
        self.path, self.options, self.variables, self.headers = path, options, variables, {}

    def check(self, text):
        if not self.headers:
            with mock.patch.dict(os.environ, self.variables):
                self.start()
        header = text[: header_end(text)]
        if header not in self.headers:
            self.headers[header] = self.ask(600, cmd=header)["env"]
        started = time.perf_counter()
        rest = blank(header) + text[len(header) :]
        reply = self.ask(self.options.timeout, cmd=rest, env=self.headers[header])
        seconds = time.perf_counter() - started
        if reply is None:
            self.close()
            return {"outcome": "timeout", "line": None, "seconds": seconds}
        lines = [m["pos"]["line"] for m in reply.get("messages", ()) if m["severity"] == "error"]
        outcome = "error" if lines else "sorry" if reply.get("sorries") else "valid"
        return {"outcome": outcome, "line": lines[0] if lines else None, "seconds": seconds}

    def close(self):
        if self.headers:
            self.stop()
        self.headers = {}


class Repl(Peer):
    def start(self):
        environment = os.environ | find_toolchain(self.options.project).environment()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self.process = subprocess.Popen([self.path], env=environment, **pipes)

    def ask(self, seconds, **request):
        limit = threading.Timer(seconds, self.process.kill)
        limit.start()
        print(json.dumps(request, ensure_ascii=False), end="\n\n", file=self.process.stdin)
        self.process.stdin.flush()
        lines = []
        while (line := self.process.stdout.readline()).strip():
            lines.append(line)
        limit.cancel()
        return json.loads("".join(lines) or "null")

    def stop(self):
        self.process.kill()
        self.process.wait()


class LeanInteract(Peer):
    """Needs the lean-interact package, and its own fork of the REPL built in `path`."""

    def start(self):
        import lean_interact

        lake = {"lake_path": find_lake()}
        project = lean_interact.LocalProject(
            directory=self.options.project, auto_build=False, **lake
        )
        config = lean_interact.LeanREPLConfig(
            project=project, local_repl_path=self.path, build_repl=False, **lake
        )
        self.server, self.command = lean_interact.LeanServer(config), lean_interact.Command

    def ask(self, seconds, **request):
        try:
            reply = self.server.run(self.command(**request), timeout=seconds)
        except (TimeoutError, ConnectionAbortedError):
            return None
        return reply.model_dump(by_alias=True)

    def stop(self):
        self.server.kill()


def measured(checkers, texts, arguments):
    """Each checker's results. They take turns, so that a change in the machine's speed hits all."""
    journals = {
        name: Journal(arguments.results / f"{arguments.file.name}.{name}", name)
        for name in checkers
    }
    results = {name: {entry["text"]: entry for entry in journals[name]} for name in checkers}
    with ExitStack() as stack:
        started = cache(lambda name: stack.enter_context(closing(checkers[name]())))
        for text in tracked(texts, "speed", len(texts)):
            for name in (name for name in checkers if digest(text) not in results[name]):
                results[name][digest(text)] = {"text": digest(text), **started(name).check(text)}
                journals[name].append(results[name][digest(text)])
    return {name: {text: results[name][digest(text)] for text in texts} for name in checkers}


def report(name, theirs, ours):
    pairs = [(ours[text], result) for text, result in theirs.items() if text in ours]
    finished = [pair for pair in pairs if all(side["outcome"] != "timeout" for side in pair)]

    def ratio(pairs):
        return sum(b["seconds"] for _, b in pairs) / max(sum(a["seconds"] for a, _ in pairs), 1e-9)

    verdicts = sum((a["outcome"] == "valid") != (b["outcome"] == "valid") for a, b in finished)
    lines = sum(a["line"] != b["line"] for a, b in finished if b["outcome"] == "error")
    print(
        f"{name}: {sum(r['seconds'] for r in theirs.values()):.0f} s, "
        f"{dict(Counter(r['outcome'] for r in theirs.values()))}. {ratio(pairs):.2f}x the worker's "
        f"time on {len(pairs)} rows; {ratio(finished):.2f}x on the {len(finished)} that both finish, "
        f"where {verdicts} verdicts and {lines} first error lines differ"
    )


def main(arguments):
    options = leansieve.LeanOptions(project=arguments.project, timeout=arguments.timeout, workers=1)
    texts = workload(arguments, options)
    psutil.Process().cpu_affinity([arguments.core])
    checkers = {"worker": partial(Worker, options)}
    if arguments.interpreted:
        checkers["interpreted"] = partial(
            Worker, options.model_copy(update={"native_tactics": False})
        )
    for name, peer, path in (
        ("repl", Repl, arguments.repl),
        ("lean-interact", LeanInteract, arguments.lean_interact),
    ):
        if path:
            checkers[name] = partial(peer, path, options, {})
        if path and arguments.same_allocator:
            allocator = allocator_variables(find_toolchain(options.project))
            checkers[f"{name}+allocator"] = partial(peer, path, options, allocator)
    results = measured(checkers, texts, arguments)
    for name, theirs in results.items():
        report(name, theirs, results["worker"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--project", required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--repl", help="the community REPL's binary")
    parser.add_argument("--lean-interact", help="the folder of LeanInteract's REPL")
    parser.add_argument("--interpreted", action="store_true", help="also --no-native-tactics")
    parser.add_argument("--same-allocator", action="store_true", help="also the peers with ours")
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--rows", type=int, help="a random sample of this size")
    parser.add_argument("--timeout", type=float, default=30)
    main(parser.parse_args())
