"""Writes that a kill cannot leave half done, and the user's cache folder."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import BaseModel

from leansieve.system.errors import LeansieveError

FileName = str | os.PathLike[str]


def cache_folder() -> Path:
    folder = Path(os.environ.get("LEANSIEVE_CACHE") or platformdirs.user_cache_dir("leansieve"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder.resolve()


def digest(*parts: Any) -> str:
    """A stable hash of JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode("ascii")).hexdigest()


def stated(settings: BaseModel, *ignored: str) -> dict[str, Any]:
    """The settings that differ from their defaults. A new setting leaves the hash of these as it is."""
    return settings.model_dump(exclude=set(ignored), exclude_defaults=True)


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def is_stream(path: Path) -> bool:
    """A device or a pipe, which can be written to but must not be replaced."""
    is_ours = path.parent in (Path("/dev"), Path("/dev/fd"))  # /dev/stdout may lead to a file.
    return path.exists() and not path.is_dir() and (is_ours or not path.is_file())


def side_file(out: Path, suffix: str) -> Path:
    """Where the unfinished work for an output is kept: beside the file that it will be."""
    if is_stream(out):
        return Path(tempfile.gettempdir()) / f"leansieve-{os.getpid()}-{digest(out)[:8]}{suffix}"
    return beside(out.resolve() if out.is_symlink() else out, suffix)


@contextmanager
def naming_full_disk(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise LeansieveError(
            f"{path}: cannot be written ({error.strerror}); free some disk space and run the "
            "command again"
        ) from None


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `path` only if the block succeeds."""
    if path.is_dir():
        raise LeansieveError(f"{path}: is a folder; give the name of a file to write")
    draft = side_file(path, ".draft")
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with naming_full_disk(path):
            yield draft
            if is_stream(path):
                with draft.open("rb") as written, path.open("ab") as stream:
                    shutil.copyfileobj(written, stream)
            else:
                with draft.open("r+b") as finished:
                    os.fsync(finished.fileno())
                draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise LeansieveError(f"{path}: not valid JSON ({error})") from None


def read_versioned(path: Path, version: int) -> dict[str, Any]:
    """The fields of a JSON file of ours, without its `format`."""
    fields: dict[str, Any] = read_json(path)
    if not isinstance(fields, dict):
        raise LeansieveError(f"{path}: damaged; delete it")
    if fields.pop("format", None) != version:
        raise LeansieveError(f"{path}: written by a newer leansieve; upgrade to read it")
    return fields


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yields an empty folder, which replaces `path` only if the block succeeds."""
    path = path.resolve() if path.is_symlink() else path
    draft, old = beside(path, ".draft"), beside(path, ".old")
    if old.exists() and not path.exists():
        old.rename(path)  # A kill came between the two renames below.
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        with naming_full_disk(path):
            yield draft
        _share_files(draft)
        if path.exists():
            path.rename(old)
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if path.exists():
            shutil.rmtree(old, ignore_errors=True)


def _share_files(folder: Path) -> None:
    """safetensors ignores the umask, so a server under another account could not read weights."""
    readers = folder.stat().st_mode & 0o044
    for file in filter(Path.is_file, folder.rglob("*")):
        with suppress(OSError):  # Some network drives have no modes.
            file.chmod(file.stat().st_mode | readers)
