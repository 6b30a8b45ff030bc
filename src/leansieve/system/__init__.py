"""Errors, progress and files, which nearly every part needs; and beside them, processes and the hub."""

from leansieve.system.errors import LeansieveError, describe, first_line
from leansieve.system.progress import bar, note, say, tracked
from leansieve.system.storage import (
    FileName,
    atomic_file,
    atomic_folder,
    beside,
    cache_folder,
    digest,
    read_json,
    read_versioned,
    write_json,
    write_text,
)

__all__ = [
    "FileName", "LeansieveError", "atomic_file", "atomic_folder", "bar", "beside", "cache_folder",
    "describe", "digest", "first_line", "note", "read_json", "read_versioned", "say", "tracked",
    "write_json", "write_text",
]  # fmt: skip
