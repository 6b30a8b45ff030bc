"""Streams a corpus's raw rows from the hub, a folder in the hub's layout or a file."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from leansieve.recipes.schema import Source
from leansieve.records import Json, read_raw
from leansieve.sources.catalog import CORPORA, MINIF2F_KINDS, Corpus
from leansieve.system import LeansieveError, first_line


def corpus_rows(source: Source) -> Iterator[tuple[str, Json]]:
    corpus = CORPORA[source.kind]
    for place, row in _raw_rows(source, corpus):
        if missing := [column for column in corpus.columns if column not in row]:
            raise LeansieveError(
                f"{place}: {source.kind} needs the columns {', '.join(missing)}, "
                f"but the row has {', '.join(map(str, row))}"
            )
        yield place, row


def _raw_rows(source: Source, corpus: Corpus) -> Iterator[tuple[str, Json]]:
    path, revision = source.path, source.revision or corpus.revision
    is_one_file = corpus.files is not None and "*" not in corpus.files
    if path is not None and path.is_dir() and is_one_file:
        path = path / str(corpus.files)
    # Copies of miniF2F name their splits in many ways, and every split counts.
    if path is not None and (not path.is_dir() or source.kind in MINIF2F_KINDS):
        yield from read_raw(path)
        return
    origin = str(path or corpus.repository)
    try:
        if is_one_file:
            from huggingface_hub import hf_hub_download

            file = hf_hub_download(
                origin, str(corpus.files), repo_type="dataset", revision=revision
            )
            yield from read_raw(Path(file))
        else:
            rows = _stream(origin, corpus.files, None if path else revision)
            yield from ((f"{origin}: row {number}", row) for number, row in enumerate(rows, 1))
    except LeansieveError:
        raise
    except Exception as error:  # The hub's, Arrow's and the HTTP client's errors share no base.
        cause = first_line(error)
        raise LeansieveError(f"{origin}: cannot be loaded ({cause}); `path` names a copy") from None


def _stream(origin: str, files: str | None, revision: str | None) -> Iterable[Json]:
    import datasets

    datasets.disable_progress_bars()
    splits = datasets.load_dataset(origin, data_files=files, revision=revision, streaming=True)
    for split in splits.values():
        yield from split
