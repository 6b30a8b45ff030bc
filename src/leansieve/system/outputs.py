"""Keeps a command's outputs apart from its inputs, and from other runs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from leansieve.system.errors import LeansieveError
from leansieve.system.storage import FileName, is_stream, side_file


@contextmanager
def claimed(
    outputs: Sequence[FileName], inputs: Sequence[FileName], may_replace: bool = False
) -> Iterator[None]:
    """With `may_replace`, the output keeps all that the input held, and can take its place."""
    files = [Path(out) for out in outputs if not is_stream(Path(out))]
    for number, out in enumerate(files):
        if out.is_dir():
            raise LeansieveError(f"{out}: is a folder; give the name of a file to write")
        if out.resolve() in (other.resolve() for other in files[:number]):
            raise LeansieveError(f"{out}: is named for two outputs; each needs a file of its own")
        for source in map(Path, inputs):
            if _is_input(out, source) and not (may_replace and source.is_file()):
                raise LeansieveError(
                    f"{out}: is {'in the input folder' if source.is_dir() else 'an input too'}, "
                    "and would be overwritten; the output needs a file of its own"
                )
    with ExitStack() as stack:
        for out in files:
            stack.enter_context(_locked(out))
        yield


def _is_input(out: Path, source: Path) -> bool:
    if not (out.exists() and source.exists()):
        return False
    return any(out.samefile(file) for file in files_under(source) if file.exists())


def files_under(path: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Through links, in order, without what is hidden."""
    if not path.is_dir():
        yield path
    elif path.resolve() not in above:
        for child in sorted(path.iterdir()):
            if not child.name.startswith("."):
                yield from files_under(child, above | {path.resolve()})


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    path = side_file(out, ".lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path, timeout=0).acquire()
    except Timeout:
        raise LeansieveError(
            f"{out}: another run is writing it; wait, or name another file"
        ) from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file, and filelock removes it there.
                path.unlink()
