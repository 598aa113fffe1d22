"""Starting a process of our own in less time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """For the imports with which a process begins. The garbage collector never looks at what exists by the end.

    torch makes so many objects that searching them for garbage, as it loads and again at the exit, takes a second.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
