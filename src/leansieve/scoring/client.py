"""A client for a running leansieve server."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx

from leansieve.serve.limits import KEY_VARIABLE, MAX_TEXT_CHARACTERS
from leansieve.system import LeansieveError
from leansieve.system.retries import retried
from leansieve.web.bodies import MAX_BODY_BYTES

_PASSING = (408, 429, 502, 503, 504)


@dataclass(frozen=True)
class Reply:
    """A server's prediction for one text."""

    valid: bool
    p_valid: float
    truncated: bool
    error_line: int | None


class Client(AbstractContextManager["Client"]):
    """Sends texts in batches, and tries again when the server is busy or restarting."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        key: str | None = None,
        batch_size: int = 64,
        retries: int = 6,
        timeout: float = 600,
    ) -> None:
        key = key or os.environ.get(KEY_VARIABLE)
        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        self._url, self._batch_size, self._retries = url.rstrip("/"), batch_size, retries
        self._http = httpx.Client(headers=headers, timeout=timeout)

    def info(self) -> dict[str, Any]:
        """The model card and the server's limits."""
        return self._request("GET", "/info")

    def score(self, texts: Sequence[str]) -> list[Reply]:
        """One reply for each Lean file, in order."""
        if isinstance(texts, str):
            raise TypeError("score takes a list of texts, not one text")
        if any(len(text) > MAX_TEXT_CHARACTERS for text in texts):
            raise LeansieveError(f"a text is over the server's {MAX_TEXT_CHARACTERS} characters")
        size = min(self._batch_size, self.info()["limits"]["batch_items"]) if texts[1:] else 1
        return [
            Reply(result["valid"], result["p_valid"], result["truncated"], result["error_line"])
            for batch in _batches(texts, size)
            for result in self._request("POST", "/predict/batch", batch)["results"]
        ]

    def _request(self, method: str, route: str, body: str | None = None) -> dict[str, Any]:
        send = partial(self._http.request, method, self._url + route, content=body)
        try:
            reply = retried(send, lambda reply: reply.status_code in _PASSING, self._retries + 1)
            if reply.status_code == 200:
                return dict(reply.json())
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, ValueError):
            raise LeansieveError(f"{self._url}: not a leansieve server's address") from None
        except httpx.TransportError as error:
            raise LeansieveError(f"{self._url}: no answer ({error})") from None
        raise LeansieveError(f"{self._url}: HTTP {reply.status_code}: {reply.text[:300]}")

    def close(self) -> None:
        self._http.close()

    def __exit__(self, *_: object) -> None:
        self.close()


def _batches(texts: Sequence[str], size: int) -> Iterator[str]:
    items: list[str] = []
    length = 0
    for text in texts:
        item = json.dumps({"lean": text})
        if items and (len(items) >= size or length + len(item) > MAX_BODY_BYTES // 2):
            yield f'{{"items": [{",".join(items)}]}}'
            items, length = [], 0
        items.append(item)
        length += len(item)
    if items:
        yield f'{{"items": [{",".join(items)}]}}'
