"""How often the model names the first failing line, beside the best guess that reads nothing."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from leansieve.dataset.labels import failing_line
from leansieve.evaluation.scored import Scored
from leansieve.syntax.files.declarations import theorems
from leansieve.text.header import header_end
from leansieve.text.lexer import without_comments


def line_accuracy(scored: Scored) -> dict[str, Any] | None:
    """The fixed guess is the best on these very rows, which flatters it."""
    rows = hits = 0
    guesses: Counter[str] = Counter()
    for row, prediction in zip(scored.rows, scored.predictions, strict=True):
        line = failing_line(row)
        if line is not None and prediction.weakest_line is not None:
            rows += 1
            hits += prediction.weakest_line == line
            guesses.update(_guesses_that_hit(row["lean"], line))
    if not rows:
        return None
    guess, guess_hits = guesses.most_common(1)[0]
    return {"rows": rows, "model": hits / rows, "fixed": guess_hits / rows, "fixed_guess": guess}


def _guesses_that_hit(source: str, line: int) -> Iterator[str]:
    yield f"line {line} of the file"
    code = [n for n, text in enumerate(without_comments(source).split("\n"), 1) if text.strip()]
    if line not in code:
        return
    yield f"code line {len(code) - code.index(line)} from the end"
    landmarks = {"the header": header_end(source)}
    if found := theorems(source):
        landmarks |= {"the theorem's start": found[-1].start, "the `:=`": found[-1].signature_end}
    for name, offset in landmarks.items():
        landmark = source.count("\n", 0, offset) + 1
        yield f"{code.index(line) - sum(n < landmark for n in code)} code lines after {name}"
