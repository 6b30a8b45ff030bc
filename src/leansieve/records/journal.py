"""Rows appended as work finishes, so that a killed job can go on where it stopped."""

import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from leansieve.records.row import Json
from leansieve.records.writing import json_line
from leansieve.system import note
from leansieve.system.storage import naming_full_disk


class Journal:
    """`job` identifies the inputs and options: a journal left by another job is started afresh."""

    def __init__(self, path: Path, job: str) -> None:
        self.path = path
        self._lock = threading.Lock()
        head = json_line({"journal_format": 1, "job": job})
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with naming_full_disk(path), path.open("r+b") as file:
            whole = len(head) if file.readline() == head else 0
            if whole:
                whole += sum(map(len, takewhile(self._is_whole, file)))
            file.seek(whole)
            file.truncate()
            if not whole:
                file.write(head)

    def _is_whole(self, line: bytes) -> bool:
        if not line.endswith(b"\n"):
            return False  # The kill came while it was written.
        with suppress(ValueError, RecursionError):
            if (entry := json.loads(line)) and isinstance(entry, dict):
                return True
        note(f"Warning: {self.path} is damaged; the work after the damage is done again.")
        return False

    def __iter__(self) -> Iterator[Json]:
        with self.path.open("rb") as file:
            file.readline()
            yield from map(json.loads, file)

    def append(self, *rows: Mapping[str, Any]) -> None:
        with self._lock, naming_full_disk(self.path), self.path.open("ab") as file:
            file.write(b"".join(map(json_line, rows)))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
