"""`serve-lean`: Lean's audited verdicts over Kimina Lean Server's protocol."""

import asyncio
import ipaddress
import json
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    generate_latest,
)

from leansieve.lean.options import LeanOptions
from leansieve.lean.pool.dispatch import Check, Dispatcher, Labeller, Task, as_it_is
from leansieve.lean.service.protocol import (
    CURRENT,
    LEGACY,
    Dialect,
    name_in,
    parsed_request,
    result_of,
    row_of,
)
from leansieve.lean.verdict import Attempt
from leansieve.records import Json, Row
from leansieve.system import LeansieveError
from leansieve.web.bodies import read_text
from leansieve.web.connections import listen, run_server
from leansieve.web.guards import key_check, unless_client_leaves

KEY_VARIABLE = "LEAN_SERVER_API_KEY"
_MOST_QUEUED_CHARACTERS = 256_000_000


def serve_lean(
    options: LeanOptions, host: str, port: int, queue_depth: int, first_error: bool = False
) -> None:
    """`options.timeout` is the longest limit that a request may ask for."""
    key = os.environ.get(KEY_VARIABLE)
    with closing(listen(host, port)) as listener:
        if not (key or ipaddress.ip_address(listener.getsockname()[0]).is_loopback):
            raise LeansieveError(
                f"{host} can be reached from other machines, and Lean runs what it is sent; "
                f"set {KEY_VARIABLE} to a key that clients must send"
            )
        with closing(Dispatcher(options)) as dispatcher:
            labeller = as_it_is if first_error or options.all_messages else _with_first_messages
            service = _Service(dispatcher, labeller, options.timeout, queue_depth)
            run_server(_app(service, key), listener, f"Lean with {dispatcher.size} workers")


def _with_first_messages(row: Row, check: Check) -> Row:
    """Clients read a proof's warnings and `sorry`s, but seldom more than its first error."""
    return check(replace(Attempt.of(row), all_messages=True, stops_early=True)).written_into(row)


class _Service:
    def __init__(
        self, dispatcher: Dispatcher, labeller: Labeller, longest: float, queue_depth: int
    ) -> None:
        self._dispatcher, self._longest, self._queue_depth = dispatcher, longest, queue_depth
        self._labeller = labeller
        self._snippets = self._characters = 0
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._checks = Counter(
            "leansieve_checks", "Checks, by outcome", ["outcome"], registry=registry
        )
        self._seconds = Counter("leansieve_lean_seconds", "Time in Lean", registry=registry)
        self._refusals = Counter(
            "leansieve_refusals", "By HTTP status", ["status"], registry=registry
        )
        queued = Gauge("leansieve_queued_snippets", "Snippets not yet answered", registry=registry)
        queued.set_function(lambda: self._snippets)

    async def answer(self, request: Request, dialect: Dialect) -> Response:
        try:
            # A web page can reach loopback too. Browsers name its origin, and programs do not.
            if "origin" in request.headers:
                raise HTTPException(403, "requests from web pages are refused")
            results = await self._results(request, await read_text(request), dialect)
        except HTTPException as refusal:
            self._refusals.labels(refusal.status_code).inc()
            raise
        return Response(json.dumps({"results": results}), media_type="application/json")

    async def _results(self, request: Request, text: str, dialect: Dialect) -> list[Json]:
        snippets, asked = parsed_request(text, dialect)
        if len(snippets) > self._queue_depth:
            raise HTTPException(413, f"at most {self._queue_depth} snippets fit in the queue")
        is_full = self._snippets + len(snippets) > self._queue_depth
        if is_full or self._characters + len(text) > _MOST_QUEUED_CHARACTERS:
            raise HTTPException(429, "the queue is full", {"Retry-After": "5"})
        timeout = min(asked or self._longest, self._longest)
        self._snippets, self._characters = (
            self._snippets + len(snippets),
            self._characters + len(text),
        )
        try:
            results = await unless_client_leaves(request, self._checked(request, snippets, timeout))
        finally:
            self._snippets -= len(snippets)
            self._characters -= len(text)
        for snippet, result in zip(snippets, results, strict=True):
            result[dialect.name] = name_in(snippet, dialect)
            if dialect == LEGACY and "response" in result:
                result["response"]["time"] = result["time"]
        return results

    async def _checked(self, request: Request, snippets: list[Any], timeout: float) -> list[Json]:
        task_for = partial(
            Task,
            labeller=self._labeller,
            timeout=timeout,
            client=request.client and request.client.host,
            request=object(),
        )
        return await asyncio.gather(
            *(self._result(task_for, snippet, timeout) for snippet in snippets)
        )

    async def _result(self, task_for: Callable[[Row], Task], snippet: Any, timeout: float) -> Json:
        try:
            task = self._dispatcher.submit(task_for(row_of(snippet)))
            try:
                row = await asyncio.wrap_future(task.result)
            finally:
                task.abandon()
        except (ValueError, LeansieveError) as error:
            return {"time": 0, "error": str(error)}
        self._checks.labels(row["outcome"]).inc()
        self._seconds.inc(0 if task.was_stored else row["seconds"])
        return result_of(row, timeout)


def _app(service: _Service, key: str | None) -> FastAPI:
    app = FastAPI(title="leansieve serve-lean", docs_url=None, redoc_url=None, openapi_url=None)
    guarded = APIRouter(dependencies=[key_check(key)] if key else [])

    @guarded.post("/api/check")
    @guarded.post("/api/check/")
    async def check(request: Request) -> Response:
        return await service.answer(request, CURRENT)

    @guarded.post("/verify")
    @guarded.post("/one_pass_verify_batch")
    async def verify(request: Request) -> Response:
        return await service.answer(request, LEGACY)

    @guarded.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(service.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/health")
    @app.get("/")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    app.include_router(guarded)
    return app
