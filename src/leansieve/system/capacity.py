"""The cores and memory that this process may use, which in a container are not the machine's."""

from contextlib import suppress
from pathlib import Path

import loky
import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIPS = Path("/proc/self/cgroup")


def usable_cores() -> int:
    return int(loky.cpu_count())  # It heeds affinity and CPU quotas.


def usable_memory_mb() -> int:
    """The least of the machine's memory and the limits of our control group and its parents."""
    limits = [psutil.virtual_memory().total]
    groups = [Path()]
    if _MEMBERSHIPS.exists():
        lines = _MEMBERSHIPS.read_text(encoding="utf-8").splitlines()
        groups += [Path(line.split(":", 2)[2].lstrip("/")) for line in lines]
    for group in {each for member in groups for each in (member, *member.parents)}:
        for file in (group / "memory.max", "memory" / group / "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # No such file, or `max` for no limit.
                limits.append(int((_CGROUPS / file).read_text(encoding="utf-8")))
    return min(limits) >> 20
