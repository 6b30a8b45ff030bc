"""The names that a file's imports declare, which of them are deprecated, and what lemmas say."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from leansieve.lean.install.toolchain import Toolchain
from leansieve.lean.processes.child import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.processes.confinement import files_of
from leansieve.lean.time_limit import TimeLimit
from leansieve.system import LeansieveError


@dataclass(frozen=True)
class LibraryNames:
    declared: frozenset[str]
    deprecated: dict[str, str]
    """Each with its successor."""
    keywords: frozenset[str] = frozenset()


@contextmanager
def _having_run(
    program: str, toolchain: Toolchain, imports: str, memory_mb: int, inputs: dict[str, str]
) -> Iterator[Path]:
    """The folder in which one of the programs beside this file has written its answer."""
    code = Path(__file__).with_name(program).read_text(encoding="utf-8")
    files = {program: f"{imports}\nimport Lean\n{code}", **inputs}
    output = bytearray()

    def has_ended(line: bytes) -> bool:
        output.extend(line)
        return not line

    command = [str(toolchain.lean), program]
    process = LeanProcess(command, toolchain.environment(), files_of(toolchain), memory_mb, files)
    with closing(process):
        try:
            process.read_until(has_ended, TimeLimit(IMPORT_SECONDS))
        except Stopped as stopped:
            raise LeansieveError(str(stopped)) from None
        if process.exit_status() != 0:
            raise LeansieveError(output.decode("utf-8", "replace") or "Lean gave no answer")
        yield process.scratch


def library_names(toolchain: Toolchain, imports: str, memory_mb: int) -> LibraryNames:
    with _having_run("Names.lean", toolchain, imports, memory_mb, {}) as folder:
        lines = (folder / "names.tsv").read_text(encoding="utf-8").splitlines()
        keywords = (folder / "words.txt").read_text(encoding="utf-8").split()
    pairs = (line.partition("\t") for line in lines if "\t" in line)
    declared = frozenset(line for line in lines if "\t" not in line)
    return LibraryNames(declared, {old: new for old, _, new in pairs}, frozenset(keywords))


def lemma_signatures(
    toolchain: Toolchain, imports: str, memory_mb: int, names: Iterable[str]
) -> list[str]:
    """Each is a name, a tab and what Lean prints. Names of other things are left out."""
    wanted = {"wanted.txt": "\n".join(names)}
    with _having_run("Signatures.lean", toolchain, imports, memory_mb, wanted) as folder:
        return (folder / "signatures.txt").read_text(encoding="utf-8").splitlines()
