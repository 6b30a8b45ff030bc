"""Picks the best back end that works with a Lean: our worker, its core, the REPL, or plain `lean`."""

from contextlib import closing
from functools import cache
from pathlib import Path

from leansieve.lean.backends.choosing import new_checker, try_known_proofs
from leansieve.lean.install.repl import repl_for
from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.verdict import RULES
from leansieve.lean.worker.building import worker_revision
from leansieve.system import LeansieveError, cache_folder, digest, first_line, note

_MESSAGES_ONLY = (
    "goes on after the first error, compares statements as text, answers `unchecked` for a file that "
    "runs code, and cannot `prove` or `repair`"
)
_LOST = {
    "worker": "",
    "core": "gives the same verdicts more slowly, and cannot `prove` or `repair`",
    "repl": _MESSAGES_ONLY,
    "process": f"imports again for each file, {_MESSAGES_ONLY}",
}

_note_once = cache(note)


def with_working_backend(options: LeanOptions, toolchain: Toolchain | None) -> LeanOptions:
    """Our worker calls deep into Lean, so it may not compile with another version, or not work."""
    if toolchain is None or options.backend != "worker":
        return _on_tier(options, options.backend, toolchain)
    failures: list[str] = []
    for tier, lost in _LOST.items():
        try:
            chosen = _on_tier(options, tier, toolchain)
            _test_once(chosen, toolchain)
        except LeansieveError as error:
            failures.append(first_line(error))
            continue
        if failures:
            _note_once(
                "\n  ".join([f"Warning: using the {tier} back end, which {lost}.", *failures])
            )
        return chosen
    raise LeansieveError(
        "\n  ".join([f"no back end works with Lean {toolchain.version}:", *failures])
    )


def _on_tier(options: LeanOptions, tier: str, toolchain: Toolchain | None) -> LeanOptions:
    repl: Path | None = options.repl
    if toolchain and tier == "repl" and repl is None:
        repl = repl_for(toolchain, options.project)
    return options.model_copy(update={"backend": tier, "repl": repl})


def _test_once(options: LeanOptions, toolchain: Toolchain) -> None:
    """Under the default limits, since a tight limit of the user's is no fault of the back end."""
    key = digest(
        options.backend, options.repl, toolchain.lean, toolchain.commit, worker_revision(), RULES
    )
    passed = cache_folder() / f"{options.backend}-{key[:16]}.passed"
    plain = LeanOptions(
        backend=options.backend, repl=options.repl, own_code=options.own_code, native_tactics=False
    )
    if not passed.exists():
        with closing(new_checker(plain, toolchain)) as checker:
            try_known_proofs(checker)
        passed.touch()
