"""Tactics that index the library on their first use, which takes seconds.

That is done before the clock starts. Otherwise a time-out would depend on which row came first.
"""

import re
from collections.abc import Iterator

from leansieve.lean.processes.child import LeanProcess

_USERS = {
    "exact?": re.compile(r"\b(exact|apply|try)\?|\b(hint|observe)\b"),
    "rw?": re.compile(r"\brw\?|\brw_search\b"),
}


def first_uses(source: str, process: LeanProcess) -> Iterator[str]:
    """Examples that build the indexes which `source` needs and `process` lacks."""
    for tactic, users in _USERS.items():
        if tactic not in process.indexed and users.search(source):
            process.indexed.add(tactic)
            yield f"example (a b : Nat) : a + b = b + a := by {tactic}\n"
