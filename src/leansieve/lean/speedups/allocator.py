"""A faster `malloc` for a Lean that was built without one, as conda-forge's is."""

import re
import sys
import time
from pathlib import Path

from leansieve.lean.install.conda import install
from leansieve.lean.install.toolchain import Toolchain
from leansieve.system import LeansieveError, beside, cache_folder, note

_PACKAGE = "gperftools"
_RETRY_SECONDS = 86_400


def can_preload(library: Path) -> bool:
    """The loader splits its list of libraries at spaces and colons."""
    return sys.platform == "linux" and not re.search(r"[\s:]", str(library))


def allocator_variables(toolchain: Toolchain) -> dict[str, str]:
    """What makes a process use tcmalloc. Empty where that is not needed, or not to be had."""
    prefix = cache_folder() / _PACKAGE
    library, failed = prefix / "lib" / "libtcmalloc_minimal.so", beside(prefix, ".failed")
    config = toolchain.lean.parent.parent / "include" / "lean" / "config.h"
    has_its_own = not config.is_file() or re.search(
        r"#define LEAN_(MIMALLOC|SMALL_ALLOCATOR)", config.read_text(encoding="utf-8")
    )
    if has_its_own or not can_preload(library):
        return {}
    if failed.exists() and time.time() - failed.stat().st_mtime < _RETRY_SECONDS:
        return {}
    try:
        install(_PACKAGE, prefix, "tcmalloc")
    except LeansieveError as error:
        failed.touch()
        note(f"Warning: {error}. Lean runs about a quarter slower without it.")
        return {}
    return {"LD_PRELOAD": str(library)}
