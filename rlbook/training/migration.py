"""Bringing a checkpoint in an earlier format up to date. Nothing else knows that there were any."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rlbook.experience.converter import leaf_spaces
from rlbook.experience.leaves import has_pixels, largest_number
from rlbook.training.plain_spaces import space_from_plain


def from_format_1(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Format 1 read its spaces by other rules, which its weights depend on, and had no count of Ape-X's updates."""
    observations, actions = checkpoint["spaces"]
    settings, parts = dict(checkpoint["settings"]), dict(checkpoint["parts"])
    leaves = [leaf for _, leaf in leaf_spaces(space_from_plain(observations))]
    if any(isinstance(leaf, spaces.Box) and len(leaf.shape) > 1 for leaf in leaves):
        settings["obs_layout"] = tuple(map(_layout_in_format_1, leaves))
    if "target_every" in settings:  # an ApeX, or a class derived from it
        steps = [int(state["step"]) for state in parts["optimiser"]["state"].values()]
        parts["updates"] = {"count": max(steps, default=0)}
    return {
        **checkpoint,
        "spaces": [observations, kept_bounded(actions)],
        "settings": settings,
        "parts": parts,
    }


def _layout_in_format_1(space: Space) -> str:
    if not (isinstance(space, spaces.Box) and has_pixels(space)):
        return "flat"
    is_last = space.shape[-1] <= space.shape[0] or space.shape[-1] in (1, 3)
    return "channels_last" if is_last else "channels_first"


def kept_bounded(plain: dict[str, Any]) -> dict[str, Any]:
    """A plain space, with each bound that is its type's largest number moved in a little.

    Format 1 stretched actions between such bounds. Moved by a millionth, they still count as bounds.
    """
    if plain["kind"] == "Dict":
        return {**plain, "parts": {key: kept_bounded(part) for key, part in plain["parts"].items()}}
    if plain["kind"] == "Tuple":
        return {**plain, "parts": [kept_bounded(part) for part in plain["parts"]]}
    if plain["kind"] != "Box":
        return plain
    limit = largest_number(plain["dtype"])

    def moved(bounds: np.ndarray) -> list:
        is_huge = np.isfinite(bounds) & (np.abs(bounds.astype(float)) >= limit)
        bounds[is_huge] = np.sign(bounds[is_huge]) * np.float64(limit * (1 - 1e-6))
        return bounds.tolist()

    return {**plain, **{end: moved(np.array(plain[end], plain["dtype"])) for end in ("low", "high")}}
