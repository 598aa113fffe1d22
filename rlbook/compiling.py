"""Compiling a function with numba, with a cache on disk that can fail without harm."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    """numba's own raises on a damaged index or a full disk, though all that it saves is a few seconds."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """The function, compiled on first use. `.py_func` is the function as written."""
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError, OSError):  # there is nowhere to write
        dispatcher._cache = _OptionalCache(function)
    return dispatcher
