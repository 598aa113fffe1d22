"""Writing a file so that a crash cannot leave half of one."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FilePath = str | os.PathLike[str]
RETRY_SECONDS = (0.05, 0.1, 0.25, 0.5, 1.0)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A place to write, beside `path`. It takes that name only if the block ends well."""
    path = Path(path).expanduser().resolve()  # a link keeps pointing at the file
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could keep the new name and lose the contents
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    try:
        _rename(partial, path)
    except OSError as error:
        message = f"{path} could not be replaced ({error}). The new file is whole, and is {partial}"
        raise type(error)(message) from error


def _rename(new: Path, path: Path) -> Path:
    """Windows refuses while another program, such as a virus scanner, has the file open."""
    for seconds in RETRY_SECONDS:
        try:
            return new.replace(path)
        except PermissionError:
            time.sleep(seconds)
    return new.replace(path)
