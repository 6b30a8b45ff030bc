"""Tactics that index the library on their first use, which takes seconds.

That is done off the clock. Otherwise a time-out would depend on which row came first.
"""

import re
from collections.abc import Iterator

from leansieve.lean.processes.child import LeanProcess

_USERS = {
    "exact?": re.compile(r"\b(exact|apply|try)\?|\b(hint|observe)\b"),
    "rw?": re.compile(r"\brw\?|\brw_search\b"),
}


def unindexed(source: str, process: LeanProcess) -> list[str]:
    """The words in `source` that need an index which `process` lacks."""
    lacking = (users for tactic, users in _USERS.items() if tactic not in process.indexed)
    return sorted({found[0] for users in lacking for found in users.finditer(source)})


def first_uses(source: str, process: LeanProcess) -> Iterator[str]:
    """Examples that build the indexes which `source` needs and `process` lacks."""
    for tactic, users in _USERS.items():
        if tactic not in process.indexed and users.search(source):
            process.indexed.add(tactic)
            yield f"example (a b : Nat) : a + b = b + a := by {tactic}\n"
