"""Spaces as plain values, which is how a checkpoint holds them."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

_ARGUMENTS = {
    "Box": ("low", "high"),
    "Discrete": ("n", "start"),
    "MultiDiscrete": ("nvec", "start"),
    "MultiBinary": ("n",),
}


def space_to_plain(space: Space) -> dict[str, Any]:
    """Return a space as plain values."""
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "parts": {key: space_to_plain(part) for key, part in space.items()}}
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": [space_to_plain(part) for part in space]}
    kind = next((kind for kind in _ARGUMENTS if isinstance(space, getattr(spaces, kind))), None)
    if kind is None:
        return {"kind": type(space).__name__}  # no agent takes it, so it matches no checkpoint
    arguments = {name: np.asarray(getattr(space, name)).tolist() for name in _ARGUMENTS[kind]}
    return {"kind": kind, "dtype": str(space.dtype), **arguments}


def space_from_plain(plain: dict[str, Any]) -> Space:
    """Return the space that `space_to_plain` has stored."""
    kind = plain["kind"]
    if kind == "Dict":
        return spaces.Dict([(key, space_from_plain(part)) for key, part in plain["parts"].items()])
    if kind == "Tuple":
        return spaces.Tuple([space_from_plain(part) for part in plain["parts"]])
    if kind == "Box":
        low, high = (np.array(plain[end], plain["dtype"]) for end in ("low", "high"))
        return spaces.Box(low, high, dtype=plain["dtype"])
    typed = {} if kind == "MultiBinary" else {"dtype": plain["dtype"]}
    return getattr(spaces, kind)(**{name: plain[name] for name in _ARGUMENTS[kind]}, **typed)
