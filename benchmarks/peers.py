"""Checks a file's rows as a user of another checker would, with none of our audits. `speed.py` runs it.

python benchmarks/peers.py repl|lean-interact|lean IN OUT --project DIR [--path PATH]
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
from collections import defaultdict
from pathlib import Path

from leansieve.lean.install.toolchain import find_lake, find_toolchain
from leansieve.system import digest
from leansieve.text.header import header_end, imports_end, imports_of
from leansieve.text.lexer import blank

IMPORT_SECONDS = 600


def verdict_of(reply):
    if reply is None:
        return {"outcome": "timeout", "error_line": None}
    lines = [m["pos"]["line"] for m in reply.get("messages", ()) if m["severity"] == "error"]
    has_sorry = any("uses `sorry`" in message["data"] for message in reply.get("messages", ()))
    outcome = "error" if lines else "sorry" if has_sorry else "valid"
    return {"outcome": outcome, "error_line": lines[0] if lines else None}


class Peer:
    """A REPL at its best, for the files with one set of imports: it runs each header once."""

    def __init__(self, arguments):
        self.arguments, self.environments = arguments, {}

    def check(self, text):
        header = text[: header_end(text)]
        if not self.environments:
            self.start()
            self.environments[None] = self.ask(IMPORT_SECONDS, cmd=imports_of(text))
        if header not in self.environments:
            rest = blank(header[: imports_end(text)]) + header[imports_end(text) :]
            imported = self.environments[None]["env"]
            # The REPL refuses a text with no command.
            self.environments[header] = self.ask(
                IMPORT_SECONDS, cmd=f"{rest}\nsection end", env=imported
            )
        reply = self.environments[header]
        if verdict_of(reply)["outcome"] == "valid":
            rest = blank(header) + text[len(header) :]
            reply = self.ask(self.arguments.timeout, cmd=rest, env=reply["env"])
        if reply is None:
            self.close()
        return verdict_of(reply)

    def close(self):
        if self.environments:
            self.stop()
        self.environments = {}


class Repl(Peer):
    def start(self):
        environment = os.environ | find_toolchain(self.arguments.project).environment()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self.process = subprocess.Popen([self.arguments.path], env=environment, **pipes)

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
    """Needs the lean-interact package, and its own fork of the REPL built in `--path`."""

    def start(self):
        import lean_interact

        lake = {"lake_path": find_lake()}
        project = lean_interact.LocalProject(
            directory=self.arguments.project, auto_build=False, **lake
        )
        config = lean_interact.LeanREPLConfig(
            project=project, local_repl_path=self.arguments.path, build_repl=False, **lake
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


class Lean:
    """One `lean` for each file, which loads its imports from a snapshot of its own making."""

    def __init__(self, arguments):
        self.timeout, self.toolchain = arguments.timeout, find_toolchain(arguments.project)
        self.folder = tempfile.TemporaryDirectory()

    def run(self, text, flag, seconds):
        command = [self.toolchain.lean, "--json", "--stdin", flag]
        environment = os.environ | self.toolchain.environment()
        pipes = {"input": text, "capture_output": True, "encoding": "utf-8"}
        try:
            lines = subprocess.run(command, env=environment, timeout=seconds, **pipes).stdout
        except subprocess.TimeoutExpired:
            return None
        return {"messages": [json.loads(line) for line in lines.split("\n") if line[:1] == "{"]}

    def check(self, text):
        # It fits only the very same text.
        snapshot = Path(self.folder.name, digest(text[: imports_end(text)]))
        if not snapshot.exists():
            self.run(text[: imports_end(text)], f"--incr-header-save={snapshot}", IMPORT_SECONDS)
        return verdict_of(self.run(text, f"--incr-load={snapshot}", self.timeout))

    def close(self):
        self.folder.cleanup()


def main(arguments):
    peers = defaultdict(lambda: PEERS[arguments.peer](arguments))
    with (
        arguments.source.open(encoding="utf-8") as rows,
        arguments.out.open("w", encoding="utf-8") as out,
    ):
        for row in map(json.loads, rows):
            verdict = peers[imports_of(row["lean"])].check(row["lean"])
            print(json.dumps(row | verdict), file=out, flush=True)
    for peer in peers.values():
        peer.close()


PEERS = {"repl": Repl, "lean-interact": LeanInteract, "lean": Lean}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--project", type=Path, required=True)
    parser.add_argument("--path")
    parser.add_argument("--timeout", type=float, default=30)
    main(parser.parse_args())
