"""What many tests need: files, commands, servers."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import psutil
import typing_extensions

from leansieve.lean.install.toolchain import find_lake, run_tool

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
SHARED = ROOT.parent / "shared" / "data"
GOOD = "theorem good (n : Nat) : n + 0 = n := by\n  rfl\n"
BAD = "theorem bad (n : Nat) : n + 1 = n := by\n  omega\n"
INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = [sys.executable, "-m", "leansieve"]
TINY_RECIPE = """\
extends = "default"
[base]
layers = 2
[sources.builtin]
instances = 1
limit = 90
[dataset]
selection = 0.15
calibration = 0.15
[training]
steps = 60
save_steps = 3
"""


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def write_rows(path, rows):
    return write_text(path, "".join(json.dumps(row) + "\n" for row in rows))


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line]


def read_json(path):
    return json.loads(path.read_bytes())


def cli(*arguments, env=None):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
    )


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def workers(parent=None):
    """The Lean processes under a process."""
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error):
            found += (
                [child]
                if not is_gone(child) and child.name().startswith(("worker-", "lean"))
                else []
            )
    return found


def kill_when(condition, *arguments):
    """Runs a command and kills it, with no chance to clean up, once `condition` holds."""
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: condition() or process.poll() is not None)
        assert process.poll() is None, "it ended before it could be killed"
    finally:
        process.kill()
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, env=None, cwd=None):
    """Yields a model server's address and its process."""
    environment = os.environ | {"HOST": "127.0.0.1", "PORT": "0"} | (env or {})
    process = subprocess.Popen(
        list(map(str, command)), env=environment, cwd=cwd, stderr=subprocess.PIPE, encoding="utf-8"
    )
    try:
        said = ""
        while not (address := re.search(r"Serving .* on (http://\S+)", said)):
            line = process.stderr.readline()
            assert line, said
            said += line
        threading.Thread(target=process.stderr.read, daemon=True).start()
        yield address[1], process
    finally:
        process.kill()
        process.wait()


@contextmanager
def fake_service(answer):
    """Serves `answer(path, body, headers)`, which gives a status and a JSON value, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, reply = answer(self.path, json.loads(body or "null"), self.headers)
            data = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def chat_reply(count=1, text=f"```lean4\n{GOOD}```", finish="stop"):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish}
    return 200, {"choices": [choice] * count}


def quota_reply(quota, delay):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    return 429, [{"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "details": details}}]


def real_prover_command(port):
    serve = ["serve", INSTRUCT, "--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    return [sys.executable, "-m", "transformers.cli.transformers", *serve]


def built_project(folder, modules):
    """A Lake project whose library is called Mathlib, from module names and their text."""
    write_text(folder / "lakefile.toml", 'name = "mathlib"\n[[lean_lib]]\nname = "Mathlib"\n')
    for name, text in modules.items():
        write_text(folder / f"{name.replace('.', '/')}.lean", text)
    run_tool([find_lake(), "build", "Mathlib"], folder)
    return folder


def kimina_client(url):
    """The published client, which on Python 3.11 imports only with the newer `TypedDict`."""
    with mock.patch("typing.TypedDict", typing_extensions.TypedDict):
        from kimina_client import KiminaClient
    return KiminaClient(api_url=url)
