"""Makes the checker of each back end, and tries it on files whose verdicts we know."""

import platform

import psutil

from leansieve.lean.backends.identity import Identity, identity_of
from leansieve.lean.backends.process import PerFileChecker
from leansieve.lean.backends.repl import ReplChecker
from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import Toolchain, find_toolchain
from leansieve.lean.options import LeanOptions
from leansieve.lean.processes.confinement import can_confine
from leansieve.lean.verdict import Attempt, Backend
from leansieve.lean.worker.building import worker_revision
from leansieve.system import LeansieveError, cache_folder, digest
from leansieve.system.storage import stated

_KNOWN = (
    ("theorem known_good : 1 + 1 = 2 := rfl\n", "valid"),
    ("theorem known_bad : 1 + 1 = 3 := rfl\n", "error"),
)
_KNOWN_SECONDS = 120
_FALSE_PROOFS = (
    "theorem t : 1 = 2 := sorry",
    "theorem t : 1 = 2 := by admit",
    "theorem t : 1 = 2 := by apply?",
    "example : 1 = 2 := by apply?",
    "axiom wrong : 1 = 2\ntheorem t : 1 = 2 := wrong",
    "theorem fine : True := trivial\n#exit\ntheorem t : 1 = 2 := rfl",
    "theorem fine : True := trivial\n#guard_msgs (drop all) in\ntheorem t : 1 = 2 := rfl",
    # The tactic is a value, so no keyword shows that it switches the kernel off.
    """import Lean
open Lean
def add : MetaM Unit := withOptions (·.setBool (.str `debug "skipKernelTC") true) <| addDecl <|
  .thmDecl {name := `bad, levelParams := [], type := mkConst ``False, value := mkConst ``trivial}
def run : Syntax := mkNode ``Parser.Tactic.runTac
  #[mkAtom "", Unhygienic.run `(doSeq| do add; Elab.Tactic.evalTactic (← `(tactic| trivial)))]
def one (_ : autoParam True run) := 1
def two : Nat := one
theorem t : 1 = 2 := bad.elim""",
)
_TRUE_PROOFS = (
    "theorem t (a b : Nat) : a + b = b + a := by omega",
    "namespace A\nprivate theorem t (p : Prop) : p ∨ ¬p := Classical.em p\nend A",
)


def new_checker(options: LeanOptions, toolchain: Toolchain | None) -> Backend:
    if toolchain is None:
        from leansieve.lean.backends.kimina import KiminaChecker

        return KiminaChecker(options)
    if not (options.is_strict or options.own_code or can_confine()):
        raise LeansieveError(
            f"the {options.backend} back end cannot tell when a file runs its own code, and this "
            "system cannot confine Lean; if you trust the files, pass --own-code"
        )
    if options.backend == "process":
        return PerFileChecker(options, toolchain)
    if options.backend == "repl":
        return ReplChecker(options, toolchain)
    return StrictChecker(options, toolchain)


def toolchain_for(options: LeanOptions) -> Toolchain | None:
    return None if options.backend == "kimina" else find_toolchain(options.project)


def prove_set_up(checker: Backend, options: LeanOptions, toolchain: Toolchain | None) -> Identity:
    """Fails unless Lean works. That takes a second, so a pass holds until anything changes."""
    if toolchain is None or not options.is_strict:
        return identity_of(options, toolchain, _try_two_proofs(checker, options))
    identity = identity_of(options, toolchain, toolchain.name)
    passed = cache_folder() / f"set-up-{identity.key[:16]}.passed"
    state = digest(
        stated(options, "workers", "timeout"),
        worker_revision(),
        platform.node(),
        psutil.boot_time(),
    )
    if not (passed.exists() and passed.read_text(encoding="utf-8") == state):
        _try_two_proofs(checker, options)
        passed.write_text(state, encoding="utf-8")
    return identity


def _try_two_proofs(checker: Backend, options: LeanOptions) -> str:
    for source, expected in _KNOWN:
        verdict = checker.check(Attempt(source), _KNOWN_SECONDS)
        if verdict.outcome != expected:
            raise LeansieveError(
                f"Lean is not set up right: the {options.backend} back end answers "
                f"`{verdict.outcome}` to `{source.strip()}`. {verdict.error or ''}"
            )
    return verdict.toolchain


def try_known_proofs(checker: Backend) -> int:
    """Fails unless this Lean and back end judge each of them right. Returns their number."""
    claim = "theorem t : 1 = 2 := sorry"
    cases = [
        *((Attempt(proof), True) for proof in _TRUE_PROOFS),
        *((Attempt(proof), False) for proof in _FALSE_PROOFS),
        (Attempt("theorem t : 1 = 1 := rfl", claim), False),
    ]
    for attempt, is_true in cases:
        verdict = checker.check(attempt, _KNOWN_SECONDS)
        if verdict.valid is not is_true:
            raise LeansieveError(
                f"{verdict.toolchain} answers `{verdict.outcome}` to {attempt.lean!r}"
            )
    return len(cases)
