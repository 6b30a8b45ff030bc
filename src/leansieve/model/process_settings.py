"""Settings of the whole process that make torch and numpy faster on a CPU."""

import ctypes
import os
import sys


def share_cores() -> None:
    """Keeps idle threads from spinning, which beside another busy process starves them all.

    It works only before torch and numpy are imported, which read these. The user's own settings win.
    """
    # In cycles, as a power of two. The default spins right through the sieve's many small fits.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
    if not {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME"} & os.environ.keys():
        # GNU's runtime spins for some microseconds, which bridges the gap between two operations.
        os.environ.update(GOMP_SPINCOUNT="3000", KMP_BLOCKTIME="0")


def keep_freed_memory() -> None:
    """glibc unmaps each large freed tensor, and faulting it back in costs a third of the time."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 1 << 30)
