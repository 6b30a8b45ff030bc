"""`serve-lean` through the published kimina-client, against `label`, with a built Mathlib.

python benchmarks/service.py FILE --project DIR [--all-messages] [--overload-seconds 300]
"""

import argparse
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from unittest import mock

import httpx
import psutil

import leansieve
from leansieve.records import write_records

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import COMMAND, kimina_client, serving, workers

_CLIENTS = 32
_STATUSES = {"valid": "valid", "sorry": "sorry", "timeout": "timeout_error"}


def by_label(texts, options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.jsonl"
        write_records(path, ({"lean": text} for text in texts))
        started = time.perf_counter()
        # An empty store, so that `label` too checks identical texts once.
        with mock.patch("leansieve.lean.labelling.cache_folder", lambda: Path(folder)):
            leansieve.label(path, path, options)
        seconds = time.perf_counter() - started
        rows = leansieve.read_records(path)
        return [_STATUSES.get(row["outcome"], "lean_error") for row in rows], seconds


def by_client(texts, url, timeout):
    client = kimina_client(url)

    def check(batch):
        results = client.check(batch, timeout=timeout, show_progress=False).results
        return [result.analyze().status.value for result in results]

    with ThreadPoolExecutor(_CLIENTS) as threads:
        batches = threads.map(check, (texts[n : n + 8] for n in range(0, len(texts), 8)))
        return [status for batch in batches for status in batch]


def overload(texts, expected, url, server, arguments):
    """Twice the clients, and one worker killed half-way."""
    numbers, replies = count(), Counter()
    deadline = time.monotonic() + arguments.overload_seconds

    def client(_):
        with httpx.Client(timeout=600) as http:
            while time.monotonic() < deadline:
                # A text that it has seen would be answered from memory.
                place = (number := next(numbers)) % len(texts)
                body = {
                    "snippets": [{"id": "a", "code": f"{texts[place]}\n-- {number}"}],
                    "timeout": arguments.timeout,
                }
                reply = http.post(f"{url}/api/check", json=body)
                (result,) = reply.json()["results"]
                is_right = bool(result.get("valid")) == (expected[place] == "valid")
                replies[
                    reply.status_code, result.get("outcome"), "right" if is_right else "wrong"
                ] += 1

    threading.Timer(arguments.overload_seconds / 2, lambda: workers(server.pid)[0].kill()).start()
    with ThreadPoolExecutor(2 * _CLIENTS) as threads:
        running, sizes = threads.map(client, range(2 * _CLIENTS)), []
        while time.monotonic() < deadline:
            time.sleep(arguments.overload_seconds / 5)
            sizes.append(round(psutil.Process(server.pid).memory_info().rss / 2**20))
        list(running)
    print(f"Sent {next(numbers)}; replies: {dict(replies)}; the server's MB: {sizes}")


def main(arguments):
    texts = [row["lean"] for row in leansieve.read_records(arguments.file)][: arguments.rows]
    options = leansieve.LeanOptions(project=arguments.project, timeout=arguments.timeout)
    expected, label_seconds = by_label(texts, options)
    flags = ["--all-messages"] if arguments.all_messages else []
    with serving([*COMMAND, "serve-lean", "--project", arguments.project, *flags]) as (url, server):
        started = time.perf_counter()
        found = by_client(texts, url, arguments.timeout)
        seconds = time.perf_counter() - started
        differing = sum(a != b for a, b in zip(expected, found, strict=True))
        print(f"label: {label_seconds:.0f} s, {dict(Counter(expected))}")
        print(
            f"HTTP: {seconds:.0f} s, or {label_seconds / seconds:.0%} of its throughput, "
            f"{dict(Counter(found))}; {differing} differ",
            flush=True,
        )
        if arguments.overload_seconds:
            overload(texts, expected, url, server, arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--project", required=True)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--timeout", type=int, default=30)
    parser.add_argument("--all-messages", action="store_true")
    parser.add_argument("--overload-seconds", type=float, default=0)
    main(parser.parse_args())
