"""Predictions for every row of a file."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from leansieve.model.config import ModelError, Precision
from leansieve.model.scorer import Prediction, Scorer
from leansieve.records import Fields, Journal, Row, write_records
from leansieve.records.files import keeps_every_row
from leansieve.records.schema import read_shard
from leansieve.scoring.client import Client
from leansieve.serve.loading import load_folder
from leansieve.system import FileName, LeansieveError, digest, tracked
from leansieve.system.outputs import claimed
from leansieve.system.parallel import chunks, mapped
from leansieve.system.storage import side_file

_CHUNK_ROWS = 256
_EXAMINED_TOGETHER = 32


def load_scorer(model: FileName, precision: Precision | None = None) -> Scorer:
    """Loads a shipped folder."""
    try:
        return load_folder(Path(model), precision)
    except ModelError as error:
        raise LeansieveError(str(error)) from None


def scorer_at(model: FileName) -> Client | Scorer:
    """A shipped folder, or a running server by its URL."""
    is_url = str(model).startswith(("http://", "https://"))
    return Client(str(model)) if is_url else load_scorer(model)


def identity_of_model(scorer: Client | Scorer) -> str:
    """By its content, since another model can take its path or its address."""
    return digest(scorer.info() if isinstance(scorer, Client) else scorer.config.model_dump())


def predicted(scorer: Scorer, rows: Iterable[Row]) -> Iterator[tuple[Row, Prediction]]:
    """Other processes gather a lexicon's evidence, which is slow and would keep to one core."""
    from leansieve.heuristic.blend import Blend

    if not (isinstance(scorer, Blend) and scorer.lexicon):
        for chunk in chunks(rows, _CHUNK_ROWS):
            yield from zip(chunk, scorer.score([row["lean"] for row in chunk]), strict=True)
        return
    examine = scorer.lexicon.examine
    examined = mapped(lambda row: examine(row["lean"]), rows, _EXAMINED_TOGETHER)
    for pairs in chunks(examined, _CHUNK_ROWS):
        batch, evidence = zip(*pairs, strict=True)
        inputs = [scorer.encoder.encode(row["lean"]) for row in batch]
        predictions = map(scorer.calibrated, inputs, scorer.estimates(inputs, None, evidence))
        yield from zip(batch, predictions, strict=True)


def score(
    source: FileName,
    model: FileName,
    out: FileName,
    *,
    precision: Precision | None = None,
    shard: tuple[int, int] = (0, 1),
    fields: Fields = None,
) -> int:
    """Writes `source` to `out` with predictions, and returns the number of rows."""
    with claimed([out], [source, model], may_replace=keeps_every_row(source, shard)):
        return _score(partial(read_shard, source, shard, fields), model, Path(out), precision)


def _score(
    rows: Callable[[], Iterable[Row]], model: FileName, out: Path, precision: Precision | None
) -> int:
    total, content = 0, ""
    for row in rows():
        total, content = total + 1, digest(content, row["lean"])
    scorer = load_scorer(model, precision)
    job = digest(content, scorer.config.model_dump(), scorer.precision)
    journal = Journal(side_file(out, ".journal"), job)
    done = sum(1 for _ in journal)
    remaining = predicted(scorer, islice(rows(), done, None))
    for _, prediction in tracked(remaining, "score", total - done):
        journal.append({
            "p_valid": prediction.p_valid,
            "predicted": prediction.valid,
            "truncated": prediction.truncated,
            "predicted_error_line": prediction.error_line,
        })  # fmt: skip
    write_records(out, (row | scores for row, scores in zip(rows(), journal, strict=True)))
    journal.remove()
    return total
