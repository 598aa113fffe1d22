"""A space's samples as named arrays, and the text by which a recording remembers its spaces."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces


def as_column(name: str, space: Space, samples: Any) -> np.ndarray:
    """Samples of a space with no parts, [T, ...]."""
    column = np.array(samples)
    if column.shape[1:] != space.shape:
        raise ValueError(
            f"each {name} must have shape {space.shape}, as {space} does, not {column.shape[1:]}"
        )
    if not isinstance(space, spaces.Box):
        for value in np.unique(column, axis=0):
            if value.astype(space.dtype) not in space:
                raise ValueError(f"an {name} is {value}, which is not in {space}")
    return column


def require_within(name: str, space: Space, column: np.ndarray) -> None:
    """Raise ValueError if samples [T, ...] of a Box are outside its bounds by more than rounding."""
    if isinstance(space, spaces.Box):
        nearest = column.clip(space.low, space.high)
        if (outside := ~np.isclose(column, nearest, rtol=1e-5, atol=1e-6)).any():
            raise ValueError(
                f"the demonstrations' {name} holds {column[outside][0]:g} at step {np.argwhere(outside)[0, 0]}, "
                f"which is outside the environment's {space}. Were they made in another one, or in other units?"
            )


def leaves(name: str, space: Space, samples: Any = ()) -> Iterator[tuple[str, Space, Any]]:
    """Each innermost part of a space: its column's name, its space, and that part of every sample."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(f"{name}/{key}", part, [sample[key] for sample in samples])
    else:
        yield name, space, samples


def _describe(space: Space) -> str:
    """Unlike `repr`, this is the same in every version of Gymnasium and NumPy."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        start = f", start={space.start.tolist()}" if space.start.any() else ""
        return f"{type(space).__name__}({sizes.tolist()}{start})"
    return f"{type(space).__name__}({list(space.shape or ())}{', uint8' if space.dtype == np.uint8 else ''})"


def describe_all(observation_space: Space, action_space: Space) -> dict[str, str]:
    parts = [*leaves("obs", observation_space), *leaves("action", action_space)]
    return {name: _describe(space) for name, space, _ in parts}


def require_same(recorded: dict[str, str], wanted: dict[str, str], whose: str) -> None:
    for name in sorted({*recorded, *wanted}):
        if recorded.get(name) != wanted.get(name):
            raise ValueError(
                f"the demonstrations' {name} is {recorded.get(name, 'missing')}, but {whose} {wanted.get(name, 'none')}"
            )
