from contextlib import closing

import pytest

from leansieve.lean.fragile import PLAIN_CACHES, is_fragile
from leansieve.lean.identity import Identity
from leansieve.lean.store import VerdictStore
from leansieve.lean.verdict import Attempt, Verdict


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("norm_num [h] at *", True),
        ("norm_num only [k, h.1] at g h ⊢", True),
        ("norm_num [*] at h ⊢", True),
        ("norm_num [k] at h ⊢\n  exact k", False),
        ("norm_num [h]\n  simp at h", False),
        ("norm_num at *", False),
        ("simp [h] at *\n  -- norm_num [h] at *", False),
        ("norm_num [h", False),
    ],
)
def test_a_step_is_fragile_if_norm_num_may_rewrite_one_of_its_rules(step, expected):
    assert is_fragile(f"theorem t (h : p) : q := by\n  {step}") == expected


@pytest.mark.parametrize(
    ("step", "backend", "checks", "is_kept"),
    [
        ("norm_num [h] at *", "worker", (), False),
        ("norm_num [h] at *", "worker", (PLAIN_CACHES,), True),
        ("norm_num [h] at *", "process", (), True),
        ("norm_num [h]", "worker", (), True),
    ],
)
def test_a_stored_verdict_is_kept_unless_the_caches_may_have_changed_it(
    tmp_path, step, backend, checks, is_kept
):
    attempt = Attempt(f"theorem t (h : p) : q := by\n  {step}")
    with closing(VerdictStore(tmp_path / "store", Identity("a", "b"), 1, 1)) as store:
        store.put(attempt, Verdict("valid", backend=backend, checks=checks))
        assert (store.get(attempt) is not None) == is_kept
