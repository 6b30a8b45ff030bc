"""Provers' files, tables and replies, read as they are."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GOOD, SHARED, write_rows, write_text
from xopen import xopen

from leansieve import LeansieveError, read_records
from leansieve.syntax.replies.assembling import file_in

STATEMENT = "import Std\nopen Nat\n\ndef a := 1\n\ndef b := a\n\ntheorem goal : b = 1 := by sorry\n"
PROOF = "theorem goal : b = 1 := by\n  rfl\n"
WHOLE = STATEMENT.replace(" sorry", "\n  rfl")


def texts(path, **arguments):
    return [row["lean"] for row in read_records(path, **arguments)]


@pytest.mark.parametrize(
    "content",
    [
        [{"name": "p", "code": GOOD}],
        [{"problem_id": "p", "full_code": GOOD, "model_output": "…"}],
        [{"name": "p", "full_code": [GOOD], "model_outputs": ["…"]}],
        [{"proof": GOOD, "code": GOOD}],
        [{"Lean": GOOD}],
        {"snippets": [{"id": "a", "code": GOOD}], "timeout": 30},
        {"codes": [{"custom_id": "a", "proof": GOOD}]},
    ],
)
def test_provers_columns(tmp_path, content):
    assert texts(write_text(tmp_path / "rows.json", json.dumps(content))) == [GOOD]


def test_two_columns_need_the_flag(tmp_path):
    path = write_rows(tmp_path / "rows.jsonl", [{"code": "one", "proof": "two", "mine": "three"}])
    with pytest.raises(LeansieveError, match=r"`code` and `proof`.*--field lean=code"):
        texts(path)
    assert texts(path, fields={"lean": "mine"}) == ["three"]
    with pytest.raises(LeansieveError, match="no `other`"):
        texts(path, fields={"lean": "other"})


@pytest.mark.skipif(not SHARED.exists(), reason="needs public data that is not in the repository")
def test_goedels_result_file():
    assert len(texts(SHARED / "goedel-code_compilation.json")) == 244


@given(
    leans=st.lists(st.text("a,;\t\"' \nℕ", min_size=1).filter(str.strip), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    title=st.sampled_from(["", "Attempts; May\r\n\r\n", "sep=,\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_csv_as_spreadsheets_save_it(tmp_path, leans, separator, title, encoding):
    table = io.StringIO()
    lines = [["ID", "Lean", "valid", "seconds"], []] + [
        [n, t, "TRUE", ""] for n, t in enumerate(leans)
    ]
    csv.writer(table, delimiter=separator).writerows(lines)
    (tmp_path / "rows.csv").write_bytes((title + table.getvalue()).encode(encoding))
    expected = [
        {"id": str(n), "lean": t, "valid": True, "seconds": None} for n, t in enumerate(leans)
    ]
    assert list(read_records(tmp_path / "rows.csv")) == expected


def test_a_folder_skips_nothing_in_silence(tmp_path, capsys):
    import datasets

    folder = tmp_path / "rows"
    datasets.DatasetDict(train=datasets.Dataset.from_list([{"lean": "saved"}])).save_to_disk(
        folder / "a"
    )
    with xopen(folder / "b.jsonl.zst", "wb") as file:
        file.write(b'{"lean": "zstd"}')
    (folder / "c").symlink_to(
        write_rows(tmp_path / "elsewhere" / "c.jsonl", [{"lean": "linked"}]).parent
    )
    (folder / "loop").symlink_to(folder)
    write_text(folder / "notes.txt", "")
    assert texts(folder) == ["saved", "zstd", "linked"]
    assert "skipping 1 that are hidden or not data files (notes.txt)" in capsys.readouterr().err
    (folder / "gone.jsonl").symlink_to(tmp_path / "gone")
    with pytest.raises(LeansieveError, match=r"gone\.jsonl"):
        texts(folder)


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>```lean4\n{STATEMENT}```</think>```lean4\n{PROOF}```",
        f"Here it is: ```lean\n{PROOF.rstrip()}```",
        f"<answer>\n```lean4\n{WHOLE}```\n</answer>",
        "1. The proof:\n\n   ```lean\n   theorem goal : b = 1 := by\n     rfl\n   ```\n",
        "> ```lean\n> theorem goal : b = 1 := by\n>   rfl\n> ```\n",
        f"```lean\n{PROOF}```\nAs a check:\n```lean\nexample : b = 1 := goal\n```",
        f"The task:\n```lean\n{STATEMENT}```\nThe proof:\n```lean\nrfl\n```",
        f"```lean\r\nimport Std\r\nopen Nat\r\ndef a := 1\r\n{PROOF}```",
        "```lean\nby\n  rfl\n```",
        "\n  rfl\n```\nThat is all.",
        PROOF,
    ],
)
def test_replies(reply):
    assert file_in(reply, STATEMENT).split() == WHOLE.split()


def test_a_reply_that_was_cut_short():
    assert file_in(f"<think>```lean4\n{PROOF}```", STATEMENT) == ""
    assert (
        file_in(f"```lean4\n{STATEMENT}```\n```lean4\n{PROOF}", STATEMENT, closed_only=True) == ""
    )


@given(
    st.lists(
        st.sampled_from([*WHOLE.split(), "\n", "```", "~~~", "@[", "instance", "where", "end"])
    )
)
def test_no_reply_loses_the_statements_imports(words):
    lean = file_in(" ".join(words), STATEMENT)
    assert not lean or "import" in lean
