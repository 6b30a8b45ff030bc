"""A set of keys that spills to disk, so that streaming a million rows takes bounded memory."""

import sqlite3


class KeySet:
    def __init__(self) -> None:
        # An empty name is SQLite's private temporary file.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;"
            "CREATE TABLE seen (key BLOB PRIMARY KEY) WITHOUT ROWID"
        )

    def add(self, key: str) -> bool:
        """Whether the key is new."""
        added = self._database.execute("INSERT OR IGNORE INTO seen VALUES (?)", _blob(key))
        return added.rowcount == 1

    def __contains__(self, key: str) -> bool:
        found = self._database.execute("SELECT 1 FROM seen WHERE key = ?", _blob(key))
        return found.fetchone() is not None

    def __del__(self) -> None:
        self._database.close()


def _blob(key: str) -> tuple[bytes]:
    return (key.encode("utf-8", "surrogatepass"),)
