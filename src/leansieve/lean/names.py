"""The names that a file's imports declare, and which of them are deprecated."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from leansieve.lean.process import IMPORT_SECONDS, LeanProcess, Stopped
from leansieve.lean.time_limit import TimeLimit
from leansieve.lean.toolchain import Toolchain
from leansieve.system import LeansieveError

_PROGRAM = Path(__file__).with_name("Names.lean")


@dataclass(frozen=True)
class LibraryNames:
    declared: frozenset[str]
    deprecated: dict[str, str]
    """Each with its successor."""
    keywords: frozenset[str] = frozenset()


def library_names(toolchain: Toolchain, imports: str, memory_mb: int) -> LibraryNames:
    files = {"Names.lean": f"{imports}\nimport Lean\n{_PROGRAM.read_text(encoding='utf-8')}"}
    output = bytearray()

    def has_ended(line: bytes) -> bool:
        output.extend(line)
        return not line

    command = [str(toolchain.lean), "Names.lean"]
    with closing(LeanProcess(command, toolchain.environment(), memory_mb, files)) as process:
        try:
            process.read_until(has_ended, TimeLimit(IMPORT_SECONDS))
        except Stopped as stopped:
            raise LeansieveError(str(stopped)) from None
        if process.exit_status() != 0:
            raise LeansieveError(output.decode("utf-8", "replace") or "Lean gave no answer")
        lines = (process.scratch / "names.tsv").read_text(encoding="utf-8").splitlines()
        keywords = (process.scratch / "words.txt").read_text(encoding="utf-8").split()
    pairs = (line.partition("\t") for line in lines if "\t" in line)
    declared = frozenset(line for line in lines if "\t" not in line)
    return LibraryNames(declared, {old: new for old, _, new in pairs}, frozenset(keywords))
