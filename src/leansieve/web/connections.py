"""Listens, and keeps idle connections from using up the process's file descriptors."""

import asyncio
import signal
import socket
import sys
from contextlib import suppress
from typing import Any, ClassVar

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

_IDLE_SECONDS = 75
_HEADER_SECONDS = 20
_WANTED_DESCRIPTORS = 16_384


def _descriptors() -> int:
    """How many files this process may open, after asking for more."""
    if sys.platform == "win32":
        return _WANTED_DESCRIPTORS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_DESCRIPTORS if hard < 0 else min(hard, _WANTED_DESCRIPTORS)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return min(wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[0] % 2**32)


def _server_for(app: Any) -> uvicorn.Server:
    descriptors = _descriptors()

    class Protocol(H11Protocol):
        oldest_first: ClassVar[dict["Protocol", None]] = {}
        clock: asyncio.TimerHandle | None = None

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            # uvicorn times a connection only after its first reply.
            self.timeout_keep_alive_task = self.loop.call_later(_IDLE_SECONDS, transport.close)
            if len(self.oldest_first) >= descriptors // 2:
                leaving = next((old for old in self.oldest_first if old.is_waiting()), self)
                self.oldest_first.pop(leaving, None)
                leaving.transport.abort()
            self.oldest_first[self] = None

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            # uvicorn stops its clock at the first byte of a request, and its headers may never end.
            if self.cycle is not None and not self.cycle.response_complete:
                self.stop_clock()
            elif self.clock is None:
                self.clock = self.loop.call_later(_HEADER_SECONDS, self.transport.close)

        def stop_clock(self) -> None:
            if self.clock:
                self.clock.cancel()
            self.clock = None

        def connection_lost(self, exc: Exception | None) -> None:
            self.oldest_first.pop(self, None)
            self.stop_clock()
            super().connection_lost(exc)

        def is_waiting(self) -> bool:
            """For its client, and not for us."""
            return self.cycle is None or self.cycle.response_complete or self.cycle.more_body

    # asyncio accepts a whole backlog at once, and is a few rounds late in telling us.
    config = uvicorn.Config(
        app,
        http=Protocol,
        log_level="warning",
        timeout_keep_alive=_IDLE_SECONDS,
        backlog=descriptors // 10,
    )
    return uvicorn.Server(config)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise OSError(f"cannot listen on {host}:{port} ({error}); set HOST or PORT") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for its header's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(app: Any, listener: socket.socket, title: str) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests in hand are answered."""
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    print(f"Serving {title} on {address}", file=sys.stderr, flush=True)
    # uvicorn raises the signal again after draining; a drained server has succeeded.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: None)
    _server_for(app).run([listener])
