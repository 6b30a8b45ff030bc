"""Our server beside a plain transformers one, and under overload. All traffic stays on loopback.

python benchmarks/server.py compare SHIP ATTEMPTS
python benchmarks/server.py overload SHIP ATTEMPTS [--minutes 10]
"""

import argparse
import asyncio
import json
import os
import random
import socket
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import httpx
import numpy as np
import psutil

from leansieve import load_scorer, read_records
from leansieve.evaluation.metrics import auroc
from leansieve.heuristic.lexicon import LEXICON_FILE

BAD_BODIES = (b"{", b'{"lean": 1}', b'{"lean": "\xff"}', b'{"lean": "\\ud800"}', b"[]")


@asynccontextmanager
async def started(*arguments):
    """Yields a client, and a list that fills with the server's resident megabytes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    place = {"HOST": "127.0.0.1", "PORT": str(port)}
    server, memory = psutil.Popen([sys.executable, *arguments], env=os.environ | place), []

    async def watch():
        while True:
            memory.append(server.memory_info().rss / 2**20)
            await asyncio.sleep(0.25)

    options = {"timeout": 600, "limits": httpx.Limits(max_connections=None)}
    try:
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", **options) as http:
            for _ in range(1200):
                with suppress(httpx.TransportError):
                    await http.get("/health")
                    break
                await asyncio.sleep(0.25)
            watcher = asyncio.create_task(watch())
            yield http, memory
            watcher.cancel()
    finally:
        server.kill()


async def load(http, texts, clients):
    """Each text's score, the texts a second, and each request's seconds."""
    scores, latencies, remaining = [0.0] * len(texts), [], iter(enumerate(texts))

    # The standard library's client, which takes the least CPU from the server beside it.
    def client():
        with closing(HTTPConnection("127.0.0.1", http.base_url.port)) as connection:
            for index, text in remaining:
                sent, body = time.perf_counter(), json.dumps({"lean": text}).encode()
                connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
                scores[index] = json.load(connection.getresponse())["p_valid"]
                latencies.append(time.perf_counter() - sent)

    began, loop = time.perf_counter(), asyncio.get_running_loop()
    with ThreadPoolExecutor(clients) as threads:
        await asyncio.gather(*(loop.run_in_executor(threads, client) for _ in range(clients)))
    return np.array(scores), len(texts) / (time.perf_counter() - began), latencies


def class_head_only(ship, folder):
    """The same weights without the line head's or lexicon's share, which a plain server lacks."""
    config = json.loads((ship / "inference_config.json").read_text(encoding="utf-8"))
    config["members"] = [member | {"line_share": 0} for member in config["members"][:1]]
    for setting in ("lexicon_share", "length_weight", "adaptation"):
        config.pop(setting, None)
    config["checksums"].pop(LEXICON_FILE, None)
    (folder / "inference_config.json").write_text(json.dumps(config), encoding="utf-8")
    for name in ("members", "model_card.json"):
        (folder / name).symlink_to((ship / name).resolve())
    return folder


async def compare(options, rows):
    texts, labels = [row["lean"] for row in rows], np.array([row["valid"] for row in rows])
    rates = {}
    with tempfile.TemporaryDirectory() as folder:
        ship = class_head_only(options.ship, Path(folder))
        servers = {
            "plain": (Path(__file__).with_name("plain_server.py"), ship),
            "ours": ("-m", "leansieve", "serve", "--model", ship),
        }
        for name, command in servers.items():
            async with started(*command) as (http, memory):
                await load(http, texts[-32:], 32)
                for clients, count in ((1, len(texts) // 4), (32, len(texts))):
                    scores, rates[name, clients], latencies = await load(
                        http, texts[:count], clients
                    )
                    p50, p99 = np.percentile(latencies, [50, 99]) * 1000
                    print(
                        f"{name}, {clients} clients: {rates[name, clients]:.1f} texts/s, "
                        f"p50 {p50:.0f} ms, p99 {p99:.0f} ms"
                    )
                print(f"{name}: AUROC {auroc(labels, scores):.4f}, peak {max(memory):.0f} MB")
    for clients in (1, 32):
        print(f"{clients} clients: ours is {rates['ours', clients] / rates['plain', clients]:.2f}x")


async def exchange(port, method, path, body=b""):
    """One request on its own connection. A pooling client would take the server's cores."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
    with closing(writer):
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        head, _, reply = (await reader.read()).partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(reply)


async def overload(options, rows):
    texts, scorer = [row["lean"] for row in rows[:100]], load_scorer(options.ship)
    alone = [scorer.score([text])[0].p_valid for text in texts]
    rng, statuses, gaps, health = random.Random(0), Counter(), [0.0], []
    command = ("-m", "leansieve", "serve", "--model", options.ship, "--queue-depth", "128")
    async with started(*command) as (http, memory):
        await load(http, texts[:32], 32)
        capacity = (await load(http, texts, 32))[1]

        port = http.base_url.port

        async def request(index, is_bad):
            body = rng.choice(BAD_BODIES) if is_bad else json.dumps({"lean": texts[index]}).encode()
            status, reply = await exchange(port, "POST", "/predict", body)
            statuses["bad" if is_bad else "good", status] += 1
            if status == 200:
                gaps.append(abs(reply["p_valid"] - alone[index]))

        async def check_health():
            sent = time.perf_counter()
            status, _ = await exchange(port, "GET", "/health")
            statuses["health", status] += 1
            health.append(time.perf_counter() - sent)

        memory.clear()
        began = time.perf_counter()
        async with asyncio.TaskGroup() as tasks:
            for number in range(int(options.minutes * 60 * 2 * capacity)):
                await asyncio.sleep(began + number / (2 * capacity) - time.perf_counter())
                tasks.create_task(request(rng.randrange(len(texts)), False))
                if number % 10 == 0:
                    tasks.create_task(request(0, True))
                    tasks.create_task(check_health())
    print(f"capacity {capacity:.1f} texts/s; replies {dict(statuses)}")
    print(f"largest gap from a text's score alone {max(gaps):.4f}")
    print(f"/health: {len(health)} answers, slowest {max(health) * 1000:.0f} ms")
    print("peak MB in each tenth:", [round(max(part)) for part in np.array_split(memory, 10)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["compare", "overload"])
    parser.add_argument("ship", type=Path)
    parser.add_argument("attempts")
    parser.add_argument("--rows", type=int, default=400)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    everything = [row for row in read_records(arguments.attempts) if row.get("valid") is not None]
    chosen = random.Random(0).sample(everything, min(arguments.rows, len(everything)))
    asyncio.run({"compare": compare, "overload": overload}[arguments.part](arguments, chosen))
