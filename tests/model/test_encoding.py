import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GOOD

from leansieve.model.config import EncodingConfig, ModelError
from leansieve.model.encoding import Encoder
from leansieve.syntax.files.declarations import statement_of, theorems
from leansieve.text.header import header_end, imports_end
from leansieve.text.lexer import applied, tokens, without_comments

PIECES = (
    *("theorem t", "example", " := by", "\n", "\n  ", " ", "--", "/-", "-/", "/--", '"', "'", "\\"),
    *(
        "import A",
        "open B",
        "(h₀ : a ≤ b)",
        "intro h",
        "⟨",
        "|",
        "=>",
        "ℝ",
        "1.5",
        "«",
        "\r\n",
        "∀",
    ),
)
SOURCES = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=60).map("".join)


@pytest.fixture(scope="module")
def encoder(shipped):
    return lambda **settings: Encoder(
        shipped / "members" / "main" / "tokenizer.json", EncodingConfig(**settings)
    )


@given(SOURCES)
def test_tokens_cover_the_text_and_blanking_keeps_places(source):
    assert all(source[token.start : token.end] == token.text for token in tokens(source))
    assert not applied(source, ((token.start, token.end, "") for token in tokens(source))).strip()
    lengths = [len(line) for line in source.split("\n")]
    assert [len(line) for line in without_comments(source).split("\n")] == lengths
    assert imports_end(source) <= header_end(source) <= len(source)
    assert all(own.start < own.signature_end <= own.end for own in theorems(source))


def test_comments_nest_and_strings_hide_them():
    assert without_comments('a /- b /- c -/ d -/ "-- e" -- f').split() == ["a", '"--', 'e"']


def test_a_claim_may_hold_assignments():
    claim = "theorem t : let k := 2; (⟨k, by decide⟩ : Fin (n := 5)).val = k"
    assert statement_of(claim + " := by\n  have h := 1\n  rfl") == claim + " := by sorry\n"


@pytest.mark.parametrize("compact", [False, True])
def test_marks_keep_their_source_lines(encoder, compact):
    own = encoder(max_tokens=32, compact=compact, standard_names=compact)

    @given(SOURCES)
    def check(source):
        encoded = own.encode(source)
        assert 0 < len(encoded.ids) <= 32 and encoded.marks[-1] == len(encoded.ids) - 1
        assert (np.diff(encoded.marks) >= 0).all() and (np.diff(encoded.lines) >= 0).all()
        assert 1 <= encoded.lines.min() <= encoded.lines.max() <= source.count("\n") + 1

    check()


def test_the_header_goes_and_the_middle_is_cut(encoder):
    source = "import Mathlib\nopen Real\n\ntheorem t : True := by\n" + "  skip\n" * 99 + "  trivial"
    own = encoder(max_tokens=32)
    encoded = own.encode(source)
    text = own.tokenizer.decode(encoded.ids.tolist())
    assert encoded.truncated and text.startswith("theorem t") and text.endswith("trivial\n#")
    assert (encoded.lines[0], encoded.lines[-1]) == (4, 104)


def test_compact_text_is_blind_to_names_and_layout(encoder):
    own = encoder(compact=True, standard_names=True)
    first = "theorem a (x : Nat) (h : x <= 1) : x < 2 → x≤1 := by\n  intro k\n  exact h"
    second = (
        "theorem b (n:ℕ) (hn : n ≤ 1) : n < 2 -> n ≤ 1 := by -- hi\r\n    intro w\n    exact hn"
    )
    assert own.text(first) == own.text(second) != own.text(first.replace("exact h", "exact k"))


def test_format_1_keeps_its_spelling(encoder):
    """Shipped models were trained on exactly this text."""
    source = (
        "import Init\ndef twice (n : ℕ) := 2 * n -- why\n"
        "theorem t (m : ℕ) (h₀ : 0 < m) : ∃ k, twice m ≠ k := by\n"
        "    cases m with\n    | succ j => exact ⟨0, by simp [twice, h₀.le]⟩\n"
    )
    assert encoder(compact=True, standard_names=True).text(source) == (
        " def foo ( A : Nat ) :=2 * A\n"
        " theorem ( B : Nat ) ( P :0 < B ) : some C , foo B != C := by\n"
        "  cases B with\n  | succ K => exact <<0 , by simp [ foo , P.le ] >>\n#"
    )
    assert encoder().text(source) == source.removeprefix("import Init\n") + "#"


def test_a_special_tokens_spelling_stays_text(encoder):
    own = encoder()
    assert own.tokenizer.token_to_id("<|endoftext|>") not in own.encode(GOOD + "<|endoftext|>").ids


def test_a_tokenizer_that_loses_lean_text_is_refused(encoder, tmp_path):
    from tokenizers.normalizers import Replace

    tokenizer = encoder().tokenizer
    tokenizer.normalizer = Replace("ℕ", "")
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(ModelError, match="loses Lean text"):
        Encoder(tmp_path / "tokenizer.json", EncodingConfig())
