"""Any action as one discrete choice and one vector of numbers, which is how SAC sees it."""

import math
from typing import Any, NamedTuple

import torch
from gymnasium import Space, spaces
from torch import Tensor

from rlbook.experience.converter import Converter
from rlbook.experience.leaves import SpaceError, has_bounds
from rlbook.experience.trees import Tree, named, tree_map
from rlbook.nn.distributions import Categorical, SquashedGaussian
from rlbook.nn.heads import LOG_STD_RANGE

MAX_CHOICES = 4096


class MixedPolicy(NamedTuple):
    """Independent distributions over the J choices and the C numbers."""

    logits: Tensor
    numbers: SquashedGaussian

    @property
    def choice(self) -> Categorical:
        return Categorical(self.logits)


class MixedActions:
    """Numbers every combination of an action's discrete parts, and lays its Boxes end to end.

    Attributes:
        n_choices: J, which is 1 if no part is discrete.
        n_numbers: C, which is 0 if no part is a Box.
        size: How many outputs `policy` reads.
    """

    def __init__(self, space: Space) -> None:
        converter = Converter(space, is_action=True)
        self._example, parts = converter.empty(0), named(converter.spaces)
        self._boxes = {
            name: math.prod(part.shape) for name, part in parts.items() if isinstance(part, spaces.Box)
        }
        self._options = {name: _options(part) for name, part in parts.items() if name not in self._boxes}
        self.n_numbers = sum(self._boxes.values())
        self.n_choices = math.prod(size for sizes in self._options.values() for size in sizes)
        self.size = self.n_choices + 2 * self.n_numbers
        if not all(has_bounds(parts[name]).all() for name in self._boxes):
            raise SpaceError(
                f"SAC squashes its actions between finite bounds, since entropy has no maximum without them, "
                f"and {space} lacks some. Give it bounds, or use PPO"
            )
        if self.n_choices > MAX_CHOICES:
            raise SpaceError(
                f"SAC values every combination of discrete actions, up to {MAX_CHOICES:,}, "
                f"and {space} has more. PPO has no such limit"
            )

    def policy(self, outputs: Tensor) -> MixedPolicy:
        """The policy that a network's outputs [B, size] stand for."""
        logits, mean, log_std = outputs.split([self.n_choices, self.n_numbers, self.n_numbers], dim=-1)
        return MixedPolicy(logits, SquashedGaussian(mean, log_std.clamp(*LOG_STD_RANGE)))

    def greedy(self, outputs: Tensor) -> Tree:
        """That policy's packed greedy actions."""
        policy = self.policy(outputs)
        return self.join(policy.choice.mode(), policy.numbers.mode().tanh())

    def split(self, action: Tree) -> tuple[Tensor, Tensor]:
        """Packed actions [B, ...] as choices [B] and numbers [B, C]."""
        parts = named(action)
        first = next(iter(parts.values()))
        choice = torch.zeros(len(first), dtype=torch.int64, device=first.device)
        for name, sizes in self._options.items():
            for digit, size in zip(parts[name].reshape(len(first), -1).T, sizes, strict=True):
                choice = choice * size + digit.long()
        numbers = [parts[name] for name in self._boxes] or [torch.zeros(len(first), 0, device=first.device)]
        return choice, torch.cat(numbers, dim=1)

    def join(self, choice: Tensor, numbers: Tensor) -> Tree:
        """The inverse of `split`."""
        parts = dict(zip(self._boxes, numbers.split(list(self._boxes.values()) or 1, dim=1), strict=False))
        for name, sizes in reversed(self._options.items()):
            digits, like = [], named(self._example)[name]
            for size in reversed(sizes):
                digits.insert(0, choice % size)
                choice = choice // size
            parts[name] = torch.stack(digits, dim=1).reshape(-1, *like.shape[1:]).to(like.dtype)
        return parts if isinstance(self._example, dict) else parts[""]


def beside(features: Tree, action: Tensor) -> Tree:
    """One input for a network. An action [..., C] extends a vector, and is a part "/action" beside anything else."""
    if isinstance(features, Tensor) and features.ndim == action.ndim:
        return torch.cat([features, action], dim=-1)
    return {**named(features), "/action": action} if action.shape[-1] else features


def shape_beside(shape: Any, size: int) -> Any:
    """The shape of what `beside` gives, for features of one shape and an action of one size."""
    example = tree_map(lambda part: torch.empty(1, *part), shape)
    return tree_map(lambda part: tuple(part.shape[1:]), beside(example, torch.empty(1, size)))


def _options(space: Space) -> list[int]:
    """How many values each dimension of a discrete space has."""
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [int(space.n)] if isinstance(space, spaces.Discrete) else [2] * spaces.flatdim(space)
