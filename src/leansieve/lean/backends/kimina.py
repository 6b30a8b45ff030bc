"""The `kimina` back end: a running Kimina Lean Server."""

import math
import os
import re
import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import httpx

from leansieve.lean.backends.messages import Message, MessageChecker, messages_of, repl_messages
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.child import IMPORT_SECONDS, Stopped
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.system import LeansieveError
from leansieve.system.retries import retried
from leansieve.text.header import imported_modules, imports_end
from leansieve.text.lexer import blank

_TRIES = 5
_OTHER_LINE_BREAKS = re.compile(r"[\v\f\x1c-\x1e\x85\u2028\u2029]|\r(?!\n)")


class KiminaChecker(MessageChecker):
    backend = "kimina"

    def __init__(self, options: LeanOptions) -> None:
        self._url = str(options.kimina_url).rstrip("/")
        key = os.environ.get("LEAN_SERVER_API_KEY")
        self._http = httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {})
        self._closed = threading.Event()
        self._counts_imports, self._is_ours = True, False
        super().__init__(self._version(), options)

    def _version(self) -> str:
        try:
            if toolchain := self._post({"code": "example : True := trivial"}, 60).get("toolchain"):
                self._is_ours = True
                return str(toolchain)
            messages = self.run("import Init\n#eval Lean.versionString", TimeLimit(60))
        except Stopped as stopped:
            raise LeansieveError(f"{self._url}: the Kimina server fails: {stopped}") from None
        # Older servers count lines from the end of the imports.
        self._counts_imports = all(message.line == 2 for message in messages)
        version = next((message.text.strip('"\n') for message in messages), "unknown")
        return f"leanprover/lean4:v{version}"

    def check(
        self, attempt: Attempt, timeout: float, abandoned: threading.Event | None = None
    ) -> Verdict:
        """`serve-lean` makes the strict audit itself, so its verdict is taken as it is."""
        if not self._is_ours:
            return super().check(attempt, timeout, abandoned)
        try:
            result = self._post({"code": attempt.lean, "statement": attempt.statement}, timeout)
        except Stopped as stopped:
            return stopped.verdict
        response = result.get("response") or {}
        errors = [m for m in messages_of(response.get("messages", ())) if m.severity == "error"]
        first = (
            errors[0] if errors else Message("error", 0, result.get("error") or "it rests on sorry")
        )
        return Verdict(
            result.get("outcome", "crash"), None if result.get("valid") else first.text,
            result.get("error_line"), seconds=result["time"], toolchain=self._toolchain_name,
            backend=self.backend, checks=tuple(result.get("checks", ())), error_column=first.column,
            goals=result.get("goals"), answers=result.get("answers", ()),
            auto_bound=result.get("auto_bound", ()),
            messages=response.get("messages", []) if attempt.all_messages else None,
        )  # fmt: skip

    def run(self, source: str, limit: TimeLimit) -> Sequence[Message]:
        if _OTHER_LINE_BREAKS.search(source):
            raise Stopped("unchecked", "the Kimina server would take a character for a line break")
        # The server finds only imports that open the file, one on each line.
        imports = [f"import {name}\n" for name in imported_modules(source)]
        end = imports_end(source)
        code = "".join([*imports, "--\n", blank(source[:end]), source[end:]])
        started = time.perf_counter()
        result = self._post({"code": code}, limit.seconds)
        limit.elapsed = limit.granted = result.get("time") or time.perf_counter() - started
        if error := result.get("error"):
            is_own = "timed out" in error and "header" not in error
            raise Stopped("timeout" if is_own else "crash", error)
        added = 1 + len(imports) * self._counts_imports
        messages = repl_messages(result.get("response") or {})
        return [
            message._replace(line=max(1, message.line - added), end_line=None)
            for message in messages
        ]

    def _post(self, snippet: dict[str, Any], timeout: float) -> dict[str, Any]:
        # One snippet a request: one snippet's 429 or 500 would fail a whole batch.
        body = {"snippets": [{"id": "attempt", **snippet}], "timeout": math.ceil(timeout)}
        statuses: list[int] = []

        def is_passing(reply: httpx.Response) -> bool:
            statuses.append(reply.status_code)
            # A snippet that brings a worker down twice would do so again.
            return statuses.count(500) < 2 and (reply.is_server_error or reply.status_code == 429)

        url = f"{self._url}/api/check"
        send = partial(self._http.post, url, json=body, timeout=timeout + IMPORT_SECONDS)
        try:
            self._wait(0)
            reply = retried(send, is_passing, _TRIES, self._wait)
            if reply.status_code == 200:
                return dict(reply.json()["results"][0])
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise LeansieveError(
                f"{self._url}: the Kimina server gives no answer ({error})"
            ) from None
        except (ValueError, LookupError, TypeError):
            raise LeansieveError(f"{self._url}: not a Kimina server's reply") from None
        if reply.status_code == 401:
            raise LeansieveError(f"{self._url}: the key is refused; set LEAN_SERVER_API_KEY")
        if reply.status_code == 500:
            raise Stopped("crash", f"the server's worker failed: {reply.text[:300]}")
        raise LeansieveError(f"{self._url}: the Kimina server gives HTTP {reply.status_code}")

    def _wait(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise Stopped("crash", "the check was stopped")

    def close(self) -> None:
        self._closed.set()
