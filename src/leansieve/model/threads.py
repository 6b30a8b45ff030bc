"""Keeps torch's threads from spinning, which beside another busy process starves them all."""

import os


def share_cores() -> None:
    """Works only before torch is imported, when OpenMP reads these. The user's own settings win."""
    if not {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME"} & os.environ.keys():
        # GNU's runtime spins for some microseconds, which bridges the gap between two operations.
        os.environ.update(GOMP_SPINCOUNT="3000", KMP_BLOCKTIME="0")
