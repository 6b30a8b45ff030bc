"""The one encoder: text to token ids, keeping where each source line ends."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from .config import EncodingConfig, ModelError

Ints = NDArray[np.int32]

_ROUND_TRIP = "theorem t (n : ℕ) (h₀ : 0 ≤ n) :\n    ∃ k, n ∣ k := by\n  exact ⟨0, by simp⟩"


@dataclass(frozen=True)
class Encoded:
    ids: Ints
    marks: Ints
    """The token that ends each line, and then the very last token."""
    lines: Ints
    """Each mark's line in the source, from 1. The last mark repeats the last line."""
    truncated: bool
    source: str = ""
    """The text that was encoded. A forward pass never reads it."""


class Encoder:
    def __init__(self, tokenizer_file: Path, config: EncodingConfig) -> None:
        # Not AutoTokenizer: it rebuilds DeepSeek's tokenizer into one that drops spaces and `ℕ`.
        try:
            self.tokenizer = Tokenizer.from_file(str(tokenizer_file))
        except Exception as error:  # tokenizers raises nothing narrower
            raise ModelError(f"{tokenizer_file}: cannot be loaded ({error})") from None
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True
        self._file, self.config = tokenizer_file, config
        decoded = self.tokenizer.decode(self.tokenizer.encode(_ROUND_TRIP).ids)
        if decoded.strip() != _ROUND_TRIP:
            raise ModelError(f"{tokenizer_file}: loses Lean text; it gives back {decoded!r}")

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled tokenizer would forget that special tokens are text."""
        return Encoder, (self._file, self.config)

    def single_token(self, text: str) -> int:
        ids = self.tokenizer.encode(text, add_special_tokens=False).ids
        if len(ids) != 1:
            raise ModelError(f"{text!r} is {len(ids)} tokens in this tokenizer, not one")
        return int(ids[0])

    def text(self, source: str) -> str:
        """What is tokenized, before truncation."""
        return self._joined(self.config.lines(source))

    def _joined(self, lines: list[tuple[int, str]]) -> str:
        return "".join(f"{line}\n" for _, line in lines) + self.config.suffix

    def encode(self, source: str) -> Encoded:
        lines = self.config.lines(source)
        # The batch call releases the interpreter lock.
        encoding = self.tokenizer.encode_batch([self._joined(lines)])[0]
        ids = np.array(encoding.ids, dtype=np.int32)
        token_ends = np.maximum.accumulate([end for _, end in encoding.offsets])
        line_ends = np.cumsum([len(line) + 1 for _, line in lines])
        last = len(ids) - 1
        marks = np.append(np.minimum(np.searchsorted(token_ends, line_ends), last), last)
        numbers = np.array([number for number, _ in lines] + [lines[-1][0] if lines else 1])
        excess = len(ids) - self.config.max_tokens
        if excess > 0:
            head = self.config.max_tokens // 2
            ids = np.concatenate([ids[:head], ids[head + excess :]])
            kept = (marks < head) | (marks >= head + excess)
            marks, numbers = np.where(marks < head, marks, marks - excess)[kept], numbers[kept]
        marks, numbers = marks.astype(np.int32), numbers.astype(np.int32)
        return Encoded(ids, marks, numbers, excess > 0, source)
