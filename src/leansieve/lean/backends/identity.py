"""Keys for all that a verdict depends on but the file: the rules, the options, Lean and its libraries."""

from typing import NamedTuple

from leansieve.lean import verdict
from leansieve.lean.install.libraries import library_revisions
from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.system import digest

_FIRST_WORKER_RULES = "9cb87edf7301b8e6fea52568bec13922c29b52284ba40ea367e0a93a6d130000"


class Identity(NamedTuple):
    key: str
    """The same on every machine that has the same Lean and libraries."""
    older_keys: tuple[tuple[int, str], ...] = ()
    """What earlier rules stored verdicts under, each with the number of those rules."""


def identity_of(options: LeanOptions, toolchain: Toolchain | None, lean_name: str) -> Identity:
    backend = "worker" if options.is_strict else options.backend

    def key(rules: int | str, libraries: str, runs_own_code: bool = True) -> str:
        lean = (toolchain.commit, libraries) if toolchain else options.kimina_url
        refusal = [] if runs_own_code else ["no own code"]
        return digest(backend, options.allow_native, rules, lean, lean_name, *refusal)

    by_content, by_time = library_revisions(toolchain) if toolchain else ("", "")
    first_rules = _FIRST_WORKER_RULES if options.is_strict else 1
    # Of the first two rules, no verdict on a file with its own code is kept.
    older = (2, key(2, by_content)), (2, key(2, by_content, False)), (1, key(first_rules, by_time))
    runs_own_code = options.runs_own_code or not toolchain
    return Identity(
        key(verdict.RULES, by_content, runs_own_code),
        ((3, key(3, by_content, runs_own_code)), *older),
    )
