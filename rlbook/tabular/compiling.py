"""How the learners' loops are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba.extending import overload, register_jitable

from rlbook.compiling import compiled

Array = np.ndarray
Function = TypeVar("Function", bound=Callable[..., Any])

# numba checks its cache against a loop's own file only, and would go on running the old copy of a
# helper that was edited in another. Naming the cache after the whole package's source prevents that.
_SOURCE = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_INLINE: dict[str, Any] = {"forceinline": True, "error_model": "numpy"}


def kernel(function: Callable[..., None]) -> Any:
    """A learner's loop: compiled on first use and cached on disk. `.py_func` is the loop as written."""
    function.__qualname__ += f"_{_SOURCE:08x}"
    return compiled(function, nogil=True, error_model="numpy")


def helper(function: Function) -> Function:
    """A function that is plain Python when Python calls it, and compiled into any kernel that does.

    It may neither create nor return an array. In exchange it counts no references, which would take
    longer than the learning does.
    """
    return cast(Function, register_jitable(**_INLINE, _nrt=False)(function))


def compiled_as(name: Callable[..., Any], kind: type, arrays: bool = False) -> Callable[[Function], Function]:
    """Make a function what kernels get when they call `name` with a named tuple of this `kind` first.

    It has a helper's restrictions, unless it needs to create `arrays`.
    """

    def register(function: Function) -> Function:
        def choose(first: Any, *_: Any) -> Function | None:
            return function if getattr(first, "instance_class", None) is kind else None

        options: Any = {**_INLINE, "_nrt": arrays}
        overload(name, strict=False, jit_options=options)(choose)
        return function

    return register
