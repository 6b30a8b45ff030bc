"""Makes the checker of each back end, and tries it on files whose verdicts we know."""

from leansieve.lean.identity import Identity, identity_of
from leansieve.lean.options import LeanOptions
from leansieve.lean.per_file import PerFileChecker
from leansieve.lean.repl import ReplChecker
from leansieve.lean.strict import StrictChecker
from leansieve.lean.toolchain import Toolchain, find_toolchain
from leansieve.lean.verdict import Attempt, Checker
from leansieve.system import LeansieveError

_KNOWN = (
    ("theorem known_good : 1 + 1 = 2 := rfl\n", "valid"),
    ("theorem known_bad : 1 + 1 = 3 := rfl\n", "error"),
)
_KNOWN_SECONDS = 120


def new_checker(options: LeanOptions, toolchain: Toolchain | None) -> Checker:
    if toolchain is None:
        from leansieve.lean.kimina import KiminaChecker

        return KiminaChecker(options)
    if options.backend == "process":
        return PerFileChecker(options, toolchain)
    if options.backend == "repl":
        return ReplChecker(options, toolchain)
    return StrictChecker(options, toolchain)


def toolchain_for(options: LeanOptions) -> Toolchain | None:
    return None if options.backend == "kimina" else find_toolchain(options.project)


def prove_set_up(checker: Checker, options: LeanOptions, toolchain: Toolchain | None) -> Identity:
    """Fails unless Lean works."""
    for source, expected in _KNOWN:
        verdict = checker.check(Attempt(source), _KNOWN_SECONDS)
        if verdict.outcome != expected:
            raise LeansieveError(
                f"Lean is not set up right: the {options.backend} back end answers "
                f"`{verdict.outcome}` to `{source.strip()}`. {verdict.error or ''}"
            )
    return identity_of(options, toolchain, verdict.toolchain)
