"""Clients that stall or leave, against the HTTP layer that both servers share."""

import asyncio
import gc
import socket
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
from support import wait_until

from leansieve.lean.service import app
from leansieve.web import bodies, connections

HEAD = b"POST /api/check HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n"


@pytest.fixture
def served(monkeypatch):
    """`serve-lean`'s application, with checks that never end."""
    monkeypatch.setattr(connections, "_HEADER_SECONDS", 0.2)
    monkeypatch.setattr(bodies, "_large_bodies", asyncio.Semaphore(1))
    tasks, listener = [], connections.listen("127.0.0.1", 0)
    dispatcher = SimpleNamespace(submit=lambda task: tasks.append(task) or task)
    server = connections._server_for(
        app._app(app._Service(dispatcher, app.as_it_is, 60, 100), None)
    )
    (thread := threading.Thread(target=server.run, args=[[listener]])).start()
    yield listener.getsockname(), tasks
    server.should_exit = True
    thread.join()


def test_headers_that_never_end_are_timed_out(served):
    with socket.create_connection(served[0], timeout=30) as client:
        client.sendall(HEAD[:30])
        assert client.recv(1) == b""


def test_large_bodies_are_read_a_few_at_a_time_and_hold_up_no_small_one(served):
    with ExitStack() as stack:
        first, second = (stack.enter_context(socket.create_connection(served[0], 30)) for _ in "12")
        first.sendall(HEAD % 2**24 + b" " * (2**24 - 1))
        second.settimeout(0.5)
        with pytest.raises(TimeoutError):
            second.sendall(HEAD % 2**24 + b" " * (2**24 - 1))
        assert httpx.post("http://{}:{}/api/check".format(*served[0]), json={}).status_code == 422


def test_a_client_that_leaves_logs_nothing(served, caplog, capfd):
    body = b'{"snippets": [{"code": "a"}, {"code": "b"}]}'
    with socket.create_connection(served[0]) as client:
        client.sendall(HEAD % len(body) + body)
        wait_until(lambda: len(served[1]) == 2)
    wait_until(lambda: all(task.abandoned.is_set() for task in served[1]))
    httpx.get("http://{}:{}/health".format(*served[0]))
    gc.collect()
    assert all(record.name == "httpx" for record in caplog.records)
    assert "Traceback" not in capfd.readouterr().err
