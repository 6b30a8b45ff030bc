"""Verdicts already paid for."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from cachetools import LRUCache

from leansieve.lean.backends.identity import Identity
from leansieve.lean.pool.older_verdicts import still_holds
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.system import LeansieveError, digest

STORE_NAME = "verdicts-1.sqlite"
"""The number is the format's version."""
_MERGE_DETAILS = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS details (key TEXT PRIMARY KEY, details TEXT);
UPDATE verdicts SET verdict = json_patch(verdict, (SELECT details FROM details WHERE key = verdicts.key))
WHERE json_valid(verdict) AND key IN (SELECT key FROM details WHERE json_valid(details));
DROP TABLE details;
COMMIT;
"""
"""Releases up to f88fc4d kept some fields of a verdict in a second table."""
_RECENT_CHARACTERS = 500_000
"""A few hundred verdicts are enough, because a theorem's attempts are checked together."""


class VerdictStore:
    """`owner` is True for a verdict that any row may reuse, or else the id of its one row."""

    def __init__(self, path: Path, identity: Identity, timeout: float, memory_mb: int) -> None:
        self._path, self._identity = path, identity
        self._timeout, self._memory_mb = timeout, memory_mb
        self._lock = threading.Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._guarded():
            self._database = sqlite3.connect(
                path, timeout=120, isolation_level=None, check_same_thread=False
            )
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS verdicts"
                " (key TEXT PRIMARY KEY, verdict TEXT, timeout REAL, memory_mb INTEGER)"
            )
            if self._database.execute("PRAGMA table_info(details)").fetchall():
                self._database.executescript(_MERGE_DETAILS)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            is_full = any(cause in str(error) for cause in ("disk is full", "disk I/O"))
            advice = "free some disk space" if is_full else "delete it"
            raise LeansieveError(
                f"{self._path}: {error}; {advice}, or set LEANSIEVE_CACHE"
            ) from None

    def get(self, attempt: Attempt, owner: object = True, timeout: float = 0) -> Verdict | None:
        """None too if the file hit a limit that is now higher."""
        if verdict := self._stored(_key(self._identity.key, attempt, owner), timeout):
            return verdict
        for rules, identity in self._identity.older_keys:
            if verdict := self._stored(_key(identity, attempt, owner), timeout):
                return verdict if still_holds(verdict, attempt, rules) else None
        return None

    def _stored(self, key: str, timeout: float) -> Verdict | None:
        with self._guarded():
            found = self._database.execute(
                "SELECT verdict, timeout, memory_mb FROM verdicts WHERE key = ?", (key,)
            ).fetchone()
        if found is None:
            return None
        try:
            fields = json.loads(found[0])
            verdict = Verdict(**fields | {"checks": tuple(fields["checks"])})
            raised = {
                "timeout": (timeout or self._timeout) > found[1],
                "memory": self._memory_mb > found[2],
            }
        except (ValueError, TypeError, KeyError):
            return None  # A damaged entry is checked again, and replaced.
        return None if raised.get(verdict.outcome) else verdict

    def put(
        self, attempt: Attempt, verdict: Verdict, owner: object = True, timeout: float = 0
    ) -> None:
        if _is_about_the_machine(verdict):
            return
        key = _key(self._identity.key, attempt, owner)
        fields = asdict(verdict)
        del fields["was_starved"]
        with self._guarded():
            self._database.execute(
                "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?)",
                (key, json.dumps(fields), timeout or self._timeout, self._memory_mb),
            )

    def close(self) -> None:
        with self._lock:
            self._database.close()


class RecentVerdicts:
    """The latest ones, in memory. A prover's samples of one theorem are often identical."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._verdicts = LRUCache[str, Verdict](_RECENT_CHARACTERS, lambda v: len(repr(v)))

    def get(self, attempt: Attempt, owner: object, timeout: float) -> Verdict | None:
        with self._lock:
            return self._verdicts.get(_key(str(timeout), attempt, owner))

    def put(self, attempt: Attempt, verdict: Verdict, owner: object, timeout: float) -> None:
        if not _is_about_the_machine(verdict):
            with self._lock, suppress(ValueError):  # It is larger than all the room.
                self._verdicts[_key(str(timeout), attempt, owner)] = verdict


def _is_about_the_machine(verdict: Verdict) -> bool:
    is_starved = verdict.outcome == "timeout" and verdict.was_starved
    return is_starved or verdict.outcome in ("crash", "environment")


def _key(identity: str, attempt: Attempt, owner: object) -> str:
    kind = "first messages" if attempt.stops_early else "all messages"
    more = [kind] if attempt.all_messages else []
    return digest(identity, attempt.lean, attempt.statement, owner, *more)
