import codecs
import gzip
import json
import lzma

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GOOD, cli, write_rows, write_text

from leansieve import LeansieveError, read_records
from leansieve.records import Journal, write_records
from leansieve.system.storage import atomic_folder

ROWS = [{"id": "a", "lean": "-- ℕ\u2028\n" + GOOD, "mine": [1]}, {"id": 7, "lean": "", "mine": []}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SAVED = {
    "bom": codecs.BOM_UTF8 + LINES.encode(),
    "crlf and blank lines": ("\n" + LINES.replace("\n", "\r\n \r\n")).encode(),
    "no last newline": LINES.rstrip("\n").encode(),
    "gzip": gzip.compress(codecs.BOM_UTF8 + LINES.encode()),
    "xz": lzma.compress(LINES.encode()),
    "joined with cat": "".join(f"\ufeff{line}\n" for line in LINES.split("\n")[:2]).encode(),
    "utf-16": LINES.encode("utf-16"),
    "array": json.dumps(ROWS, indent=2).encode(),
    "jq": "\r\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize(("name", "chunk"), [("rows.jsonl", 1 << 20), ("rows.jsonl.gz", 7)])
def test_files_as_people_save_them_whatever_they_are_called(
    tmp_path, monkeypatch, way, name, chunk
):
    monkeypatch.setattr("leansieve.records.json_rows._CHUNK", chunk)
    (tmp_path / name).write_bytes(SAVED[way])
    assert list(read_records(tmp_path / name)) == ROWS


@pytest.mark.parametrize("way", ["array", "jq", "gzip", "xz", "no last newline"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, way):
    (tmp_path / "rows.jsonl").write_bytes(SAVED[way][:-1])
    with pytest.raises(LeansieveError, match=r"rows.jsonl.*(not valid JSON|cannot be read)"):
        list(read_records(tmp_path / "rows.jsonl"))


def test_folder_of_lean_and_parquet(tmp_path):
    (tmp_path / "A.lean").write_bytes(codecs.BOM_UTF8 + GOOD.replace("\n", "\r\n").encode())
    write_text(tmp_path / ".lake" / "B.lean", "ignored")
    table = pyarrow.Table.from_pylist([{"id": "p", "lean": "x", "error_line": 2.0}])
    pyarrow.parquet.write_table(table, tmp_path / "b.parquet")
    expected = [{"id": "A.lean", "lean": GOOD}, {"id": "p", "lean": "x", "error_line": 2}]
    assert list(read_records(tmp_path)) == expected


def test_missing_ids_come_from_content_and_stay_unique(tmp_path):
    first = list(read_records(write_rows(tmp_path / "a", [{"lean": "x"}, {"lean": "y"}] * 2)))
    second = list(read_records(write_rows(tmp_path / "b", [{"lean": "y"}])))
    assert len({row["id"] for row in first}) == 4
    assert first[1]["id"] == second[0]["id"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{oops", "not valid JSON"),
        (b"3", "JSON object"),
        (b'{"text": "x"}', "no `lean`.*--field"),
        (b'{"lean": 3}', "lean: "),
        (b'{"lean": "\xff"}', "not UTF-8"),
        (b'{"lean": "\\ud800"}', "lean: "),
        (b'{"lean": "x", "valid": "no"}', "valid: "),
        (b'{"lean": "x", "id": "a"}', "used twice"),
        (b'{"lean": "x", "record_format": 99}', "newer leansieve"),
        pytest.param(b'{"lean": "' + b"x" * 1_000_001 + b'"}', "at most", id="too long"),
    ],
)
def test_bad_rows_name_file_line_and_cause(tmp_path, line, cause):
    (tmp_path / "in.jsonl").write_bytes(b'{"id": "a", "lean": ""}\n\n' + line)
    with pytest.raises(LeansieveError, match=f"in.jsonl:3: .*{cause}"):
        list(read_records(tmp_path / "in.jsonl"))


def test_a_mistake_prints_one_line_and_keeps_the_old_output(tmp_path):
    out = write_text(tmp_path / "out.jsonl", "precious")
    source = write_text(tmp_path / "ℂ ⊢.jsonl", '{"lean": "x"}\n{')
    done = cli("label", source, "--out", out, env={"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "ℂ ⊢.jsonl:2" in done.stderr
    assert out.read_bytes() == b"precious"


@given(texts=st.lists(st.text(), max_size=5), name=st.sampled_from(["r.jsonl", "r.jsonl.gz"]))
def test_any_text_survives_a_round_trip(tmp_path, texts, name):
    rows = [{"id": number, "lean": text} for number, text in enumerate(texts)]
    write_records(tmp_path / name, rows)
    assert list(read_records(tmp_path / name)) == rows


def test_journal_drops_a_torn_row_and_another_jobs_rows(tmp_path):
    Journal(tmp_path / "j", "job").append({"n": 1})
    with (tmp_path / "j").open("ab") as file:
        file.write(b'{"n": ')
    journal = Journal(tmp_path / "j", "job")
    journal.append({"n": 2})
    assert list(journal) == [{"n": 1}, {"n": 2}]
    assert list(Journal(tmp_path / "j", "other")) == []


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    write_text(tmp_path / "ship" / "old", "")
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / "ship") as draft:
        write_text(draft / "half", "")
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.rglob("*")] == ["ship", "old"]
    with atomic_folder(tmp_path / "ship") as draft:
        write_text(draft / "new", "")
    assert [path.name for path in tmp_path.rglob("*")] == ["ship", "new"]
