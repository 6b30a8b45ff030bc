"""Samples from an OpenAI-compatible endpoint: vLLM, llama.cpp, Gemini."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import openai

from leansieve.gen.provers.prompts import Completion, Prompt, Refused
from leansieve.gen.provers.rotation import Rotation, is_daily_quota, retry_delay
from leansieve.recipes.schema import Prover
from leansieve.syntax.replies.fences import FENCE
from leansieve.system import LeansieveError

_FAILURES = 6
_RATE_LIMITS = 100


def key_of(prover: Prover) -> str | None:
    if prover.key_variable and not os.environ.get(prover.key_variable, "").strip():
        raise LeansieveError(f"{prover.url}: set {prover.key_variable} to its key")
    return os.environ[prover.key_variable].strip() if prover.key_variable else None


class Endpoint:
    def __init__(self, prover: Prover, ledger: Path) -> None:
        self._prover, self._key = prover, key_of(prover)
        # Never the library's default: OPENAI_API_KEY is not this endpoint's to see.
        self._client = openai.OpenAI(
            base_url=prover.url, api_key=self._key or "none", max_retries=0, timeout=prover.timeout
        )
        self._rotation = Rotation(prover.models, prover.requests_per_day, ledger)
        self._doubts: Counter[str] = Counter()
        """How often in a row a model failed to give several replies, and then gave one."""
        self._singles_left: Counter[str] = Counter()

    def complete(self, prompt: Prompt, count: int, seed: int) -> list[Completion]:
        """From one reply up to `count`. The seed is not sent: some endpoints refuse it."""
        failures = rate_limits = 0
        failed_at_several: set[str] = set()
        while True:
            model = self._rotation.take()
            asked = 1 if model in failed_at_several or self._singles_left[model] > 0 else count
            try:
                replies = self._request(model, prompt, asked)
            except openai.RateLimitError as error:
                rate_limits += 1
                self._back_off(model, error, rate_limits)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if asked == 1:
                    raise Refused(self._told(error)) from None
                failed_at_several.add(model)
            except (openai.APIConnectionError, openai.InternalServerError) as error:
                if (failures := failures + 1) == _FAILURES:
                    raise LeansieveError(self._told(error)) from None
                if asked > 1 and isinstance(error, openai.InternalServerError):
                    failed_at_several.add(model)
                self._rotation.rest(model, 0.25 * 2**failures)
            except openai.OpenAIError as error:
                raise LeansieveError(self._told(error)) from None
            else:
                self._learn(model, asked, model in failed_at_several)
                return replies

    def _learn(self, model: str, asked: int, failed_at_several: bool) -> None:
        """One failure may be chance, so `n` is tried again, ever more rarely while it fails."""
        if asked > 1:
            self._doubts[model] = 0
        elif failed_at_several:
            self._singles_left[model] = 4 ** min(self._doubts[model], 5) - 1
            self._doubts[model] += 1
        else:
            self._singles_left[model] -= 1

    def _back_off(self, model: str, error: openai.RateLimitError, times: int) -> None:
        body = error.response.text
        if is_daily_quota(body):
            self._rotation.exhaust(model)
        elif times >= _RATE_LIMITS or "insufficient_quota" in body:
            raise LeansieveError(self._told(error)) from None
        else:
            asked = retry_delay(body, error.response.headers.get("Retry-After"))
            self._rotation.rest(model, min(2**times, 60) if asked is None else asked)

    def _request(self, model: str, prompt: Prompt, count: int) -> list[Completion]:
        prover = self._prover
        options: dict[str, Any] = {
            "model": model,
            "max_tokens": prover.max_tokens,
            "temperature": prover.temperature,
            "top_p": prover.top_p,
            **({"n": count} if count > 1 else {}),
        }
        reply: Any
        if isinstance(prompt, str):
            reply = self._client.completions.create(prompt=prompt, stop=[FENCE], **options)
        else:
            options["messages"] = prompt
            reply = self._client.chat.completions.create(**options)
        if not hasattr(reply, "choices"):
            raise LeansieveError(f"{prover.url}: the reply is not an OpenAI-compatible one")
        return [
            Completion(_text(choice), choice.finish_reason == "length", model)
            for choice in (reply.choices or [])[:count]
        ] or [Completion("", False, model)]

    def _told(self, error: Exception) -> str:
        """Some servers echo the key that they refuse."""
        message = str(error)
        if isinstance(error, openai.APIStatusError):
            message = f"HTTP {error.status_code}: {' '.join(error.response.text.split())}"
        message = message.replace(self._key, "[key]") if self._key else message
        return f"{self._prover.url}: {message[:500]}"

    def close(self) -> None:
        self._rotation.stopped.set()
        self._client.close()


def _text(choice: Any) -> str:
    message = getattr(choice, "message", None)
    text = (message.content if message else getattr(choice, "text", None)) or ""
    return text.encode("utf-8", "replace").decode("utf-8")
