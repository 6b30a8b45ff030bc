"""Nothing is lost or mixed, and input past a limit is refused at once."""

import gzip
import os
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from support import COMMAND, GOOD, read_rows, write_rows, write_text

import leansieve
from leansieve import LeansieveError, decontaminate
from leansieve.lean.backends.identity import Identity
from leansieve.lean.pool.store import VerdictStore
from leansieve.lean.verdict import Attempt, Verdict
from leansieve.records import Journal, write_records
from leansieve.system.outputs import claimed

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files and limits")


@pytest.fixture
def source(tmp_path):
    return write_rows(
        tmp_path / "in" / "rows.jsonl", [{"lean": GOOD}, {"lean": "example : 1 = 1 := rfl"}]
    )


@pytest.mark.parametrize("job", ["label", "migrate", "run_sieve", "prove"])
def test_a_second_run_with_one_output_is_refused(source, tmp_path, job):
    out = tmp_path / "out.jsonl"
    with claimed([out], []), pytest.raises(LeansieveError, match="another run is writing it"):
        getattr(leansieve, job)(source, out)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_no_output_replaces_an_input(source, tmp_path):
    benchmark, kept = write_text(tmp_path / "b.lean", GOOD), tmp_path / "kept.jsonl"
    before, link = source.read_bytes(), tmp_path / "link.jsonl"
    os.link(source, link)
    for given, out, report in [
        (source, source, None), (source, link, None), (source, kept, source), (source, kept, kept),
        (source, kept, benchmark), (source.parent, source, None),
    ]:  # fmt: skip
        with pytest.raises(LeansieveError, match="of its own"):
            decontaminate(given, benchmark, out, report=report)
    with pytest.raises(LeansieveError, match="of its own"):
        leansieve.label(source, source, shard=(0, 2))
    assert source.read_bytes() == before


def test_an_output_in_the_input_folder_is_never_read_back(source, tmp_path):
    benchmark, kept = write_text(tmp_path / "b.lean", GOOD), source.with_name("a.jsonl")
    decontaminate(source.parent, benchmark, kept)
    assert read_rows(kept) == read_rows(source)[1:]
    with pytest.raises(LeansieveError, match="in the input folder"):
        decontaminate(source.parent, benchmark, kept)


@posix
def test_links_and_pipes_are_written_through(tmp_path):
    link, target, pipe = tmp_path / "link", write_text(tmp_path / "target", ""), tmp_path / "pipe"
    link.symlink_to(target)
    write_records(link, [{"n": 1}])
    assert link.is_symlink() and read_rows(target) == [{"n": 1}]
    os.mkfifo(pipe)
    writer = threading.Thread(target=write_records, args=[pipe, [{"n": 2}]])
    writer.start()
    assert read_rows(pipe) == [{"n": 2}]
    writer.join()
    assert pipe.is_fifo()


def test_a_damaged_journal_keeps_what_came_before(tmp_path, capsys):
    Journal(tmp_path / "j", "job").append({"n": 1}, {"n": 2}, {"n": 3})
    (tmp_path / "j").write_bytes((tmp_path / "j").read_bytes().replace(b"2", b"\xff\0"))
    assert list(Journal(tmp_path / "j", "job")) == [{"n": 1}]
    assert "damaged" in capsys.readouterr().err


def test_a_damaged_store_is_named(tmp_path):
    path, settings = tmp_path / "store", (Identity("a"), 1, 1)
    with closing(VerdictStore(path, *settings)) as store:
        store.put(Attempt(GOOD), Verdict("valid"))
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b'"outcome"', b"\"outc'me?"))
    with closing(VerdictStore(path, *settings)) as store:
        assert store.get(Attempt(GOOD)) is None
    path.write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096))
    with pytest.raises(LeansieveError, match=r"store: .*delete it"):
        VerdictStore(path, *settings).get(Attempt(GOOD))


def under_limit(name, most, *arguments):
    import resource

    done = subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        encoding="utf-8",
        preexec_fn=lambda: resource.setrlimit(getattr(resource, name), (most, most)),
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr


@posix
@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "start", "filler", "cause"),
    [
        ("a.jsonl.gz", b'{"lean": "', b"x", "characters"),
        ("a.jsonl.gz", b"", b"\n", "characters"),
        ("a.jsonl.gz", b'{"lean": "x", "a": ', b"[", "levels deep"),
        ("a.lean.gz", b"", b"x", "characters"),
        ("a.csv.gz", b"lean\n", b"x", "characters"),
    ],
)
def test_bombs_are_refused_within_a_gigabyte(tmp_path, name, start, filler, cause):
    (tmp_path / name).write_bytes(gzip.compress(start) + gzip.compress(filler * 2**24) * 200)
    assert cause in under_limit(
        "RLIMIT_AS", 2**30, "label", tmp_path / name, "--out", tmp_path / "o"
    )


def test_nesting_has_a_stated_limit(tmp_path):
    path = write_text(tmp_path / "a.jsonl", '{"lean": "x", "a": ' + "[" * 150 + "]" * 150 + "}")
    with pytest.raises(LeansieveError, match="more than 100 levels"):
        list(leansieve.read_records(path))


@posix
def test_a_full_disk_is_named(tmp_path):
    source = write_rows(tmp_path / "in.jsonl", [{"lean": "-- " + "x" * 9000}])
    against, out = write_text(tmp_path / "b.lean", GOOD), tmp_path / "out.jsonl"
    said = under_limit("RLIMIT_FSIZE", 4096, "decontam", source, "--against", against, "--out", out)
    assert "out.jsonl: cannot be written" in said and "free some disk space" in said
