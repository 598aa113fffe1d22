"""Any action as one discrete choice and one continuous vector, which is how a critic reads it."""

import math

import torch
from gymnasium import Space, spaces
from torch import Tensor

from rlbook.spaces.converter import Converter
from rlbook.spaces.leaves import SpaceError, has_bounds
from rlbook.spaces.trees import Tree, named

MAX_DISCRETE = 4096


class HybridActions:
    """Numbers every combination of an action's discrete parts, and lays its Boxes end to end.

    Attributes:
        n_discrete: J, the number of combinations, which is 1 if no part is discrete.
        n_continuous: C, the length of the vector, which is 0 if no part is a Box.
        is_continuous: Whether every part is a Box.
        is_bounded: Whether every Box has finite bounds, so that its packed numbers run from −1 to 1.
    """

    def __init__(self, space: Space) -> None:
        converter = Converter(space, is_action=True)
        parts = named(converter.spaces)
        boxes = {name: part for name, part in parts.items() if isinstance(part, spaces.Box)}
        self._example = converter.empty(0)
        self._box_sizes = {name: math.prod(box.shape) for name, box in boxes.items()}
        self._radices = {name: _radices(part) for name, part in parts.items() if name not in boxes}
        self.n_discrete = math.prod(size for sizes in self._radices.values() for size in sizes)
        self.n_continuous = sum(self._box_sizes.values())
        self.is_continuous = not self._radices
        self.is_bounded = all(has_bounds(box).all() for box in boxes.values())
        if self.n_discrete > MAX_DISCRETE:
            raise SpaceError(
                f"this agent values every combination of discrete actions, up to {MAX_DISCRETE:,}, "
                f"and {space} has more. PPO has no such limit"
            )

    def split(self, action: Tree) -> tuple[Tensor, Tensor]:
        """Return the discrete part [B] and the continuous part [B, C] of packed actions [B, ...]."""
        parts = named(action)
        first = next(iter(parts.values()))
        count = len(first)
        discrete = torch.zeros(count, dtype=torch.int64, device=first.device)
        for name, sizes in self._radices.items():
            for digit, size in zip(parts[name].reshape(count, -1).T, sizes, strict=True):
                discrete = discrete * size + digit.long()
        boxes = [parts[name] for name in self._box_sizes] or [torch.zeros(count, 0, device=first.device)]
        return discrete, torch.cat(boxes, dim=1)

    def join(self, discrete: Tensor, continuous: Tensor) -> Tree:
        """Return the packed actions that `split` would take apart into these two."""
        boxes = continuous.split(list(self._box_sizes.values()) or 1, dim=1)
        parts = dict(zip(self._box_sizes, boxes, strict=False))
        for name, sizes in reversed(self._radices.items()):
            digits = []
            for size in reversed(sizes):
                digits.insert(0, discrete % size)
                discrete = discrete // size
            like = named(self._example)[name]
            parts[name] = torch.stack(digits, dim=1).reshape(-1, *like.shape[1:]).to(like.dtype)
        return parts if isinstance(self._example, dict) else parts[""]


def _radices(space: Space) -> list[int]:
    """Return how many values each dimension of a discrete space has."""
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [int(space.n)] if isinstance(space, spaces.Discrete) else [2] * spaces.flatdim(space)
