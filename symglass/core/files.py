"""Atomic writes, size-limited reads and overwrite checks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from symglass.core.errors import OptionError, SymglassError
from symglass.core.interrupts import defer_interrupt

type FilePath = str | os.PathLike[str]


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` to a `SymglassError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise SymglassError(f"Cannot write to {path}: {error.strerror}.") from error


def write_and_sync_file(path: Path, content: str | bytes | Iterator[bytes]) -> None:
    """Write `content` and flush it to the disk, so that a delayed write error is raised here."""
    with path.open("wb") as stream:
        content = content.encode() if isinstance(content, str) else content
        stream.writelines([content] if isinstance(content, bytes) else content)
        stream.flush()
        if path.is_file():
            os.fsync(stream.fileno())


def write_atomically(path: FilePath, content: str | bytes | Iterator[bytes]) -> Path:
    """Write a temporary file in the directory of `path`, then rename it."""
    path = Path(path)
    with translate_write_errors(path):
        # A rename would replace a device, a pipe or a symbolic link instead of writing to it.
        if path.exists() and not path.is_file():
            write_and_sync_file(path, content)
            return path
        target_path = path.resolve()
        target_path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = target_path.with_name(f".{uuid4().hex}.part")
        with defer_interrupt():
            try:
                write_and_sync_file(temporary_path, content)
                temporary_path.replace(target_path)
            finally:
                temporary_path.unlink(missing_ok=True)
    return path


def read_limited_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as stream:
            content = stream.read(max_bytes + 1)
    except OSError as error:
        raise SymglassError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > max_bytes:
        raise SymglassError(f"{path} is larger than the limit of {max_bytes // 10**6} MB.")
    return content


def check_overwrite_allowed(path: Path | None, force: bool, *markers: bytes) -> None:
    """Without `force`, reject a non-empty file unless its first two lines contain one of `markers`."""
    if path and not force and path.is_file() and path.stat().st_size:
        with path.open("rb") as stream:
            first_lines = stream.readline() + stream.readline()
        if not any(marker in first_lines for marker in markers):
            raise OptionError(f"{path} exists, and this command did not write it. Pass `force=True` to replace it.")
