"""A set and a list that spill to disk, so that millions of rows take bounded memory.

SQLite reads through a small cache, where the pages of a mapped file would count as our memory.
"""

import pickle
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


def _table(owner: object, definition: str) -> sqlite3.Connection:
    # An empty name is SQLite's private temporary file.
    database = sqlite3.connect("", check_same_thread=False)
    database.executescript(f"PRAGMA journal_mode = OFF; CREATE TABLE items {definition}")
    weakref.finalize(owner, database.close)
    return database


class KeySet:
    def __init__(self) -> None:
        self._database = _table(self, "(key BLOB PRIMARY KEY) WITHOUT ROWID")

    def add(self, key: str) -> bool:
        """Whether the key is new."""
        blob = key.encode("utf-8", "surrogatepass")
        return (
            self._database.execute("INSERT OR IGNORE INTO items VALUES (?)", [blob]).rowcount == 1
        )


class DiskList(Generic[Item]):
    def __init__(self, items: Iterable[Item] = ()) -> None:
        self._database, self._length = _table(self, "(item BLOB)"), 0
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        self._database.execute("INSERT INTO items VALUES (?)", [pickle.dumps(item)])
        self._length += 1

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, place: int) -> Item:
        found = self._database.execute("SELECT item FROM items WHERE rowid = ?", [int(place) + 1])
        item: Item = pickle.loads(found.fetchone()[0])
        return item

    def __iter__(self) -> Iterator[Item]:
        return (self[place] for place in range(self._length))
