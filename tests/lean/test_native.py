import threading
import uuid
from contextlib import closing
from functools import partialmethod
from itertools import count

import pytest
from support import built_project, cli, read_rows, wait_until, write_rows

from leansieve import Checker, LeanOptions, label
from leansieve.lean import verdict
from leansieve.lean.backends.worker import StrictChecker
from leansieve.lean.install.toolchain import find_toolchain
from leansieve.lean.speedups import instances, native
from leansieve.lean.verdict import Attempt
from leansieve.lean.worker import known_instances
from leansieve.lean.worker.known_instances import KnownInstances

pytestmark = pytest.mark.heavy

TACTIC = """import Lean
initialize ready : IO.Ref Bool ← IO.mkRef true
open Lean Elab Tactic in
elab "linarith" : tactic => do if ← ready.get then evalTactic (← `(tactic| omega))
"""
RIVALS = """class Size where n : Nat
namespace One scoped instance : Size := ⟨1⟩ end One
namespace Two scoped instance : Size := ⟨2⟩ end Two
class Deep (n : Nat) : Prop
instance : Deep 0 := ⟨⟩
instance [Deep n] : Deep (n + 1) := ⟨⟩
"""
PROOFS = [f"import Mathlib\ntheorem t (n : Nat) : n + 1 {sign} n := by linarith" for sign in "><"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    modules = {
        "Mathlib": "import Mathlib.Tactic.Linarith\nimport Mathlib.Other\n",
        "Mathlib.Tactic.Linarith": f"import Mathlib.Init\n{TACTIC}",
        "Mathlib.Init": "def base := 1\n",
        "Mathlib.Other": RIVALS,
    }
    return built_project(tmp_path_factory.mktemp("native project"), modules)


def labelled(folder, project, *flags):
    source = write_rows(folder / "in.jsonl", [{"lean": proof} for proof in PROOFS])
    out = folder / "out.jsonl"
    done = cli("label", source, "--out", out, "--project", project, "--no-cache", *flags)
    assert [row["outcome"] for row in read_rows(out)] == ["valid", "error"], done.stderr
    return done.stderr


def test_tactics_are_compiled_once_outside_the_project_and_a_bad_library_is_left_out(
    project, tmp_path
):
    before = sorted(project.rglob("*"))
    assert "Compiling" not in labelled(tmp_path, project, "--no-native-tactics")
    first = labelled(tmp_path, project)
    assert "Compiling Mathlib's tactics (2 modules)" in first and "interpreted" not in first
    assert "Compiling" not in labelled(tmp_path, project)
    assert sorted(project.rglob("*")) == before
    library = native.native_tactics(find_toolchain(project))
    library.write_bytes(b"no library")
    try:
        assert labelled(tmp_path, project, "--workers", 2).count("They are interpreted") == 1
    finally:
        library.unlink()


def test_known_instances_change_no_verdict(project, monkeypatch):
    size = "example : True := by\n  have : Size.n = 2 := rfl\n  trivial"
    deep = "example : Deep 150 := by\n  {}infer_instance"
    shallow, larger = deep.replace("150", "40"), "set_option synthInstance.maxSize 999"
    examples = [size, deep.format(""), shallow.format("")]
    monkeypatch.setattr(instances, "warm_up_examples", lambda: examples)
    monkeypatch.setattr(KnownInstances, "give", partialmethod(KnownInstances.give, may_wait=True))
    files = {
        f"open One Two\n{size}": True,
        f"open Two One\n{size}": False,
        deep.format(""): False,
        f"{larger}\n{deep.format('')}": True,
        deep.format(f"{larger} in "): True,
        shallow.format(""): True,
        f"set_option synthInstance.maxSize 9\n{shallow.format('')}": False,
        f"set_option maxHeartbeats 9\n{shallow.format('')}": False,
    }
    for choice in ({}, {"native_tactics": False}, {"backend": "process", "own_code": True}):
        with Checker(LeanOptions(project=project, workers=1, **choice)) as checker:
            rows = checker.check(f"import Mathlib\n{text}" for text in files)
        assert [row["valid"] for row in rows] == list(files.values()), choice


def test_no_check_waits_for_the_instances_of_a_second_header(project, monkeypatch):
    examples, sought, released = (
        [f"example : True := by trivial -- {uuid.uuid4()}"],
        [],
        threading.Event(),
    )
    monkeypatch.setattr(instances, "warm_up_examples", lambda: examples)
    find, files = (
        KnownInstances._find,
        (f"{PROOFS[0]} -- {n}".replace("theorem", "open One\ntheorem") for n in count()),
    )

    def slow_find(self, file, *more):
        sought.append(file)
        released.wait()
        find(self, file, *more)

    with Checker(LeanOptions(project=project, workers=1)) as checker:
        checker.check(PROOFS)
        monkeypatch.setattr(KnownInstances, "_find", slow_find)
        assert checker.check([next(files)])[0]["valid"] and not sought
        monkeypatch.setattr(known_instances, "_SECONDS_TO_PAY", 0)
        assert all(row["valid"] for row in checker.check([next(files), next(files)]))
        released.set()
        wait_until(lambda: sought and sought[0].exists())
        assert (
            all(row["valid"] for row in checker.check([next(files), next(files)]))
            and len(sought) == 1
        )


def test_a_saved_import_serves_equal_headers_until_a_module_changes(project):
    options, unfolding = LeanOptions(project=project), "example : base = 1 := by simp [base]"
    headers = {
        "import Mathlib": True,
        "import Mathlib\nimport Mathlib.Init": True,
        "import Mathlib.Init\nimport Mathlib": False,
        "import Mathlib\nimport Std.Time": True,
        "import Mathlib\nimport Lake": False,
    }
    with closing(StrictChecker(options, find_toolchain(project))) as worker:
        assert worker.check(Attempt(PROOFS[0]), 60).valid
        snapshot = worker._launcher._snapshot
        assert {header: snapshot.fits(header) for header in headers} == headers
        assert worker.check(Attempt(f"import Mathlib\nimport Mathlib.Init\n{unfolding}"), 60).valid
        assert snapshot.folder.exists()
        next(project.rglob("Other.olean")).touch()
        assert worker.check(Attempt(f"import Mathlib\nimport Mathlib.Other\n{unfolding}"), 60).valid
        assert not snapshot.folder.exists()


def test_a_failed_build_is_reported_once(project, monkeypatch, capsys):
    monkeypatch.setattr(native, "_flags", lambda _: ["--no-such-option"])
    assert [native.native_tactics(find_toolchain(project)) for _ in range(2)] == [None, None]
    assert capsys.readouterr().err.count("cannot be compiled") == 1


def test_only_the_rules_number_discards_stored_verdicts(project, tmp_path, monkeypatch):
    source = write_rows(tmp_path / "in.jsonl", [{"lean": f"{PROOFS[0]} -- {uuid.uuid4()}"}])
    options = LeanOptions(project=project, workers=1, native_tactics=False)
    assert label(source, tmp_path / "out.jsonl", options).reused == 0
    native_options = options.model_copy(update={"native_tactics": True})
    assert label(source, tmp_path / "out.jsonl", native_options).reused == 1
    monkeypatch.setattr(verdict, "RULES", verdict.RULES + 1)
    assert label(source, tmp_path / "out.jsonl", options).reused == 0
