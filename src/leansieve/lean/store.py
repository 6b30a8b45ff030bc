"""Verdicts already paid for, in SQLite."""

import json
import sqlite3
import threading
from dataclasses import asdict
from pathlib import Path

from leansieve.lean.verdict import Verdict
from leansieve.system import LeansieveError

STORE_NAME = "verdicts-1.sqlite"
"""The number is the format's version."""
_DETAILS = ("error_column",)


class VerdictStore:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(
                path, timeout=120, isolation_level=None, check_same_thread=False
            )
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS verdicts"
                " (key TEXT PRIMARY KEY, verdict TEXT, timeout REAL, memory_mb INTEGER);"
                # Apart, so that a release that knows no such fields can share the store.
                "CREATE TABLE IF NOT EXISTS details (key TEXT PRIMARY KEY, details TEXT)"
            )
        except sqlite3.Error as error:
            raise LeansieveError(f"{path}: {error}; delete it, or set LEANSIEVE_CACHE") from None

    def get(self, key: str, timeout: float, memory_mb: int) -> Verdict | None:
        """None too if the file hit a limit that is now higher."""
        with self._lock:
            found = self._database.execute(
                "SELECT verdict, timeout, memory_mb, details"
                " FROM verdicts LEFT JOIN details USING (key) WHERE key = ?",
                (key,),
            ).fetchone()
        if found is None:
            return None
        fields = json.loads(found[0]) | json.loads(found[3] or "{}")
        verdict = Verdict(**fields | {"checks": tuple(fields["checks"])})
        raised = {"timeout": timeout > found[1], "memory": memory_mb > found[2]}
        return None if raised.get(verdict.outcome) else verdict

    def put(self, key: str, verdict: Verdict, timeout: float, memory_mb: int) -> None:
        if verdict.outcome in ("crash", "environment"):
            return  # These say more about the machine than about the file.
        fields = asdict(verdict)
        details = {name: fields.pop(name) for name in _DETAILS}
        with self._lock:
            self._database.execute(
                "INSERT OR REPLACE INTO details VALUES (?, ?)", (key, json.dumps(details))
            )
            self._database.execute(
                "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?)",
                (key, json.dumps(fields), timeout, memory_mb),
            )

    def close(self) -> None:
        with self._lock:
            self._database.close()
