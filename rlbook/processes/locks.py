"""Keeping two jobs from writing to one place."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


class InUseError(ValueError):
    """Another job is writing there."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Inside, no other process or thread can lock this file or folder. Even a kill frees the lock."""
    path = path.resolve()
    file = path / ".lock" if path.is_dir() else path.with_name(f".{path.name}.lock")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(file, is_singleton=True).acquire(blocking=False)  # its holder may take it again
    except Timeout:
        raise InUseError(f"another job is writing to {path}: wait for it, or write somewhere else") from None
    with held:
        yield
