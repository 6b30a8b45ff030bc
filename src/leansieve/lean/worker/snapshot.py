"""A saved `import Mathlib`, which later workers load instead of importing. See `Snapshot.lean`."""

import shutil
from pathlib import Path

from leansieve.lean.processes.child import LeanProcess
from leansieve.system.storage import atomic_folder
from leansieve.text.header import imported_modules, imports_of

IMPORT_MATHLIB = "import Mathlib"


def begins_with_mathlib(source: str) -> bool:
    plain = " ".join(f"import {module}" for module in imported_modules(source))
    return imports_of(source) == plain and f"{plain} ".startswith(f"{IMPORT_MATHLIB} ")


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def fits(self, source: str) -> bool:
        """Whether `source` imports the same modules in the same order, as with Aesop after Mathlib."""
        try:
            modules = (self.folder / "modules").read_text(encoding="utf-8").split()
        except FileNotFoundError:
            return False
        return begins_with_mathlib(source) and set(imported_modules(source)) <= set(modules)

    def take_from(self, saver: LeanProcess) -> None:
        with atomic_folder(self.folder) as draft:
            for file in (saver.scratch / self.folder.name).iterdir():
                shutil.move(file, draft)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
