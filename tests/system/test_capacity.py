import pytest
from support import write_text

from leansieve import LeanOptions
from leansieve.system import capacity


@pytest.mark.parametrize("file", ["jobs/memory.max", "memory/jobs/mine/memory.limit_in_bytes"])
def test_workers_fit_the_containers_memory(tmp_path, monkeypatch, file):
    monkeypatch.setattr(capacity, "_CGROUPS", tmp_path)
    monkeypatch.setattr(capacity, "_MEMBERSHIPS", write_text(tmp_path / "ours", "0::/jobs/mine\n"))
    monkeypatch.setattr("loky.cpu_count", lambda: 64)
    write_text(tmp_path / "jobs" / "mine" / "memory.max", "max\n")
    write_text(tmp_path / file, f"{300 << 20}\n")
    counts = [LeanOptions(memory_mb=cap).worker_count() for cap in (1, 100, 4096)]
    assert counts == [64, 6, 1] and LeanOptions(workers=9).worker_count() == 9


def test_workers_fit_the_cpu_quota(monkeypatch):
    """loky reads this variable beside the control group's quota, and takes the least."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    assert LeanOptions(memory_mb=1).worker_count() == 1
