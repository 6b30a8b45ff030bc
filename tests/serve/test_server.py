import json
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from support import BAD, COMMAND, GOOD, cli, fake_service, serving, wait_until, write_text

from leansieve import Client, LeansieveError
from leansieve.web.bodies import MAX_BODY_BYTES

LONG = "theorem t : True := by\n" + "  have h : 1 = 1 := rfl\n" * 200
WATCHED = """
import sys
def watch(event, details):
    if event.startswith(("subprocess.", "os.exec", "os.fork", "os.posix_spawn", "os.system")) or (
        event in ("socket.connect", "socket.sendto")
    ):
        with open(sys.argv[1], "a", encoding="utf-8") as log:
            print(event, details, file=log)
log, folder = sys.argv[1:]
sys.modules["leansieve"] = None
sys.path.insert(0, folder)
import leansieve_serving.model.scorer, leansieve_serving.serve.main as server, pathlib
sys.addaudithook(watch)
server.serve(pathlib.Path(folder), port=0)
"""


def metric(url, name):
    lines = httpx.get(f"{url}/metrics").text.splitlines()
    return float(next(line for line in lines if line.startswith(f"leansieve_{name} ")).split()[1])


def test_the_routes(server, scorer):
    assert httpx.get(f"{server}/health").status_code == 200
    expected = [own.p_valid for own in scorer.score([GOOD, BAD])]
    for route in ("/predict", "/"):
        reply = httpx.post(server + route, content=json.dumps({"lean": GOOD})).json()
        assert reply.keys() == {"valid", "p_valid", "truncated", "error_line"}
        assert reply["p_valid"] == pytest.approx(expected[0], abs=1e-3)
    batch = httpx.post(f"{server}/predict/batch", json={"items": [{"lean": GOOD}, {"lean": BAD}]})
    assert [own["p_valid"] for own in batch.json()["results"]] == pytest.approx(expected, abs=1e-3)
    assert httpx.post(f"{server}/predict/batch", json={"items": []}).json() == {"results": []}
    assert httpx.get(f"{server}/info").json()["precision"] == "fp32"
    assert "/predict/batch" in httpx.get(f"{server}/openapi.json").json()["paths"]


def test_a_score_depends_only_on_its_own_text_and_is_never_cached(server, scorer):
    texts = [GOOD * (1 + number % 5) + "  skip\n" * (number % 3) for number in range(32)]
    scored = metric(server, "texts_total")
    with Client(server) as client, ThreadPoolExecutor(32) as threads:
        found = list(threads.map(lambda text: client.score([text])[0].p_valid, texts))
    assert found == pytest.approx([scorer.score([text])[0].p_valid for text in texts], abs=1e-3)
    assert metric(server, "texts_total") - scored == 32


def test_the_shipped_server_starts_no_process_and_calls_no_network(shipped, tmp_path):
    log = write_text(tmp_path / "events.txt", "")
    env = {"PATH": "", "HF_HOME": str(tmp_path / "no-hub")}
    with serving([sys.executable, "-c", WATCHED, log, shipped], env) as (url, _):
        reply = httpx.post(f"{url}/predict", json={"lean": GOOD.replace("rfl", "sorry")}).json()
    assert 0 < reply["p_valid"] < 1
    assert log.read_text(encoding="utf-8") == "" and not (tmp_path / "no-hub").exists()


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/predict", b"{", 400, "Invalid JSON"),
        ("/predict", b"[" * 5000, 400, "Invalid JSON"),
        ("/predict", b'{"lean": "\xff"}', 400, "not UTF-8"),
        ("/predict", b'{"lean": "\\ud800"}', 400, "surrogate"),
        ("/predict", b'{"lean": 1}', 422, "lean: "),
        ("/predict", b"[]", 422, "object"),
        ("/predict", json.dumps({"lean": "x" * 400_001}), 422, "at most 400000"),
        ("/predict", b" " * (MAX_BODY_BYTES + 1), 413, "bytes"),
        ("/predict/batch", b'{"items": [{"lean": ""}, {}]}', 422, "items.1.lean"),
        ("/predict/batch", json.dumps({"items": [{"lean": ""}] * 257}), 422, "at most 256"),
    ],
    ids=range(10),
)
def test_bad_requests_get_their_cause(server, route, body, status, cause):
    reply = httpx.post(server + route, content=body)
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_a_provers_longest_reply_is_scored(server):
    reply = httpx.post(f"{server}/predict", json={"lean": LONG * 40}, timeout=60)
    assert reply.json()["truncated"]


def test_work_for_a_client_that_left_is_dropped(server):
    body = json.dumps({"items": [{"lean": f"def n := {n}\n{LONG}"} for n in range(200)]}).encode()
    batches = metric(server, "batches_total")
    with socket.create_connection(("127.0.0.1", httpx.URL(server).port)) as connection:
        head = f"POST /predict/batch HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body)
        wait_until(lambda: metric(server, "batches_total") > batches)
    wait_until(lambda: metric(server, "queued_texts") == 0)
    assert metric(server, "abandoned_texts_total") > 0


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_the_key_a_full_queue_and_draining(shipped):
    command = [*COMMAND, "serve", "--model", shipped, "--queue-depth", 100]
    with (
        serving(command, {"LEANSIEVE_API_KEY": "key"}) as (url, process),
        httpx.Client(base_url=url, headers={"Authorization": "Bearer key"}, timeout=120) as http,
        ThreadPoolExecutor(1) as thread,
    ):
        assert httpx.post(f"{url}/predict", json={"lean": GOOD}).status_code == 401
        assert httpx.get(f"{url}/health").status_code == 200
        items = [{"lean": f"def n := {n}\n{LONG}"} for n in range(100)]
        running = thread.submit(http.post, "/predict/batch", json={"items": items})
        wait_until(lambda: "leansieve_queued_texts 100" in http.get("/metrics").text)
        busy = http.post("/predict", json={"lean": GOOD})
        assert busy.status_code == 503 and int(busy.headers["Retry-After"]) >= 1
        process.send_signal(signal.SIGTERM)
        assert len(running.result().json()["results"]) == 100
        assert process.wait(30) == 0


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    done = cli("serve", "--model", tmp_path)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "make ship" in done.stderr


def test_the_client_batches_and_retries():
    sizes = []

    def answer(path, body, _):
        if path == "/info":
            return 200, {"limits": {"batch_items": 2}}
        sizes.append(len(body["items"]))
        if len(sizes) == 2 or body["items"][0]["lean"] == "bad":
            return (503 if len(sizes) == 2 else 422), {"detail": "no"}
        fields = {"valid": True, "truncated": False, "error_line": None}
        return 200, {"results": [fields | {"p_valid": float(own["lean"])} for own in body["items"]]}

    with fake_service(answer) as url, Client(url) as client:
        assert [own.p_valid for own in client.score(list("01101"))] == [0, 1, 1, 0, 1]
        with pytest.raises(LeansieveError, match="422"):
            client.score(["bad"])
    assert sizes == [2, 2, 2, 1, 1]


@pytest.mark.skipif(sys.platform == "win32", reason="sets a POSIX limit")
def test_idle_connections_do_not_block_it(uncalibrated):
    import resource

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096) if most > 0 else 4096, most))
    limited = ["bash", "-c", 'ulimit -n 1024; exec "$@"', "bash", *COMMAND]
    with serving([*limited, "serve", "--model", uncalibrated]) as (url, _), ExitStack() as idle:
        for _ in range(2000):
            idle.enter_context(socket.create_connection(("127.0.0.1", httpx.URL(url).port)))
        assert httpx.get(f"{url}/health").status_code == 200
        assert httpx.post(f"{url}/predict", json={"lean": GOOD}, timeout=60).status_code == 200
