"""Installs a package from conda-forge into our cache."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from leansieve.system import LeansieveError, note


def install(requirement: str, prefix: Path, title: str) -> None:
    """Does nothing if it is there."""
    installed = prefix / ".installed"
    with FileLock(f"{prefix}.lock"):
        if installed.exists():
            return
        note(f"Installing {title} from conda-forge into {prefix}")
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            with ThreadPoolExecutor(1) as thread:  # The caller may have an event loop running.
                thread.submit(asyncio.run, _solve_and_install(requirement, prefix)).result()
        except Exception as error:  # rattler's errors share no base class
            raise LeansieveError(f"could not install {title} ({error})") from None
        installed.touch()


async def _solve_and_install(requirement: str, prefix: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"], [requirement], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, target_prefix=prefix, show_progress=False)
