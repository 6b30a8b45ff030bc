"""Takes turns among a prover's models, within each one's retry delay and daily quota."""

import re
import threading
import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from leansieve.system import LeansieveError, read_json, write_json

_QUOTA_ZONE = "America/Los_Angeles"
"""Gemini's daily quotas reset at midnight there."""


def _today() -> datetime:
    return datetime.now(ZoneInfo(_QUOTA_ZONE)).replace(hour=0, minute=0, second=0, microsecond=0)


def retry_delay(body: str, header: str | None) -> float | None:
    """The wait that a 429 asks for, in its body (Gemini) or its header."""
    if found := re.search(r'"retryDelay"\s*:\s*"(\d+(?:\.\d+)?)s"', body):
        return float(found[1])
    return float(header) if header and re.fullmatch(r"\d+(\.\d+)?", header) else None


def is_daily_quota(body: str) -> bool:
    """Such a reply suggests a short delay too, which is no use."""
    return bool(re.search(r'"quotaId"\s*:\s*"[^"]*PerDay', body))


class Rotation:
    """The day's counts are kept in `ledger`, so that a rerun does not spend a quota twice."""

    def __init__(self, models: Sequence[str], per_day: int | None, ledger: Path) -> None:
        self._models, self._per_day, self._ledger = list(models), per_day, ledger
        self._ready_at = dict.fromkeys(models, 0.0)
        self._day = read_json(ledger) if ledger.exists() else {}
        self._lock = threading.Lock()
        self.stopped = threading.Event()

    def take(self) -> str:
        """Waits for the next model that may be asked."""
        while not self.stopped.is_set():
            with self._lock:
                now = time.monotonic()
                model = min(self._with_quota(), key=lambda name: max(self._ready_at[name], now))
                wait = self._ready_at[model] - now
                if wait <= 0:
                    self._models.append(self._models.pop(self._models.index(model)))
                    self._count(model, 1)
                    return model
            self.stopped.wait(min(wait, 1))
        raise LeansieveError("sampling was stopped")

    def _with_quota(self) -> list[str]:
        if self._day.get("date") != (today := _today().date().isoformat()):
            self._day = {"format": 1, "date": today, "requests": {}, "exhausted": []}
        left = [
            model
            for model in self._models
            if model not in self._day["exhausted"]
            and (self._per_day is None or self._day["requests"].get(model, 0) < self._per_day)
        ]
        if not left:
            reset = (_today() + timedelta(days=1)).astimezone()
            raise LeansieveError(
                f"today's quota is spent for {', '.join(self._models)}. Finished samples are "
                f"kept: run again after {reset:%Y-%m-%d %H:%M %Z}"
            )
        return left

    def _count(self, model: str, change: int) -> None:
        if self._per_day is not None:
            self._day["requests"][model] = self._day["requests"].get(model, 0) + change
            write_json(self._ledger, self._day)

    def rest(self, model: str, seconds: float) -> None:
        """The model refused a request, which therefore does not count."""
        with self._lock:
            self._ready_at[model] = max(self._ready_at[model], time.monotonic() + seconds)
            self._count(model, -1)

    def exhaust(self, model: str) -> None:
        with self._lock:
            self._day["exhausted"].append(model)
            write_json(self._ledger, self._day)
