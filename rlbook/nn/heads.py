"""From a network's outputs to a distribution over any action space."""

import math

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn
from torch.nn.functional import softplus

from rlbook import checks
from rlbook.nn import distributions
from rlbook.nn.distributions import Distribution
from rlbook.spaces.converter import Converter
from rlbook.spaces.leaves import SpaceError, has_bounds

BOX_DISTRIBUTIONS = ("gaussian", "squashed", "beta")
LOG_STD_RANGE = (-10.0, 2.0)  # for a σ that a network gives, which one bad update could send anywhere


class ActionHead(nn.Module):
    """Reads outputs [..., size] as a Distribution over packed actions. Dict and Tuple give a Product.

    Args:
        space: The action space.
        distribution: For Boxes: "gaussian", which the converter clips to the bounds, "squashed" or "beta".
        state_dependent_std: The outputs hold each Gaussian's log σ. If not, it is a parameter of this head.
        log_std_init: log σ at the start, or where the outputs are 0.

    Attributes:
        size: How many outputs it reads.
    """

    def __init__(
        self,
        space: Space,
        distribution: str = "gaussian",
        state_dependent_std: bool = False,
        log_std_init: float = 0.0,
    ) -> None:
        super().__init__()
        checks.choice("distribution", distribution, BOX_DISTRIBUTIONS)
        parts = Converter(space, is_action=True).spaces
        self.names = list(parts) if isinstance(parts, dict) else None
        self.parts = nn.ModuleList(
            _BoxHead(part, distribution, state_dependent_std, log_std_init)
            if isinstance(part, spaces.Box)
            else _ChoiceHead(part)
            for part in (parts.values() if isinstance(parts, dict) else [parts])
        )
        self.sizes = [part.size for part in self.parts]
        self.size: int = sum(self.sizes)  # type: ignore

    def forward(self, outputs: Tensor) -> Distribution:
        checks.shaped("outputs", outputs, (*outputs.shape[:-1], self.size))
        if self.names is None:
            (only_part,) = self.parts
            return only_part(outputs)
        pieces = zip(self.names, self.parts, outputs.split(self.sizes, dim=-1), strict=True)
        return distributions.Product({name: part(piece) for name, part, piece in pieces})


class _ChoiceHead(nn.Module):
    def __init__(self, space: spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary) -> None:
        super().__init__()
        self.space = space
        self.size = spaces.flatdim(space)

    def forward(self, logits: Tensor) -> Distribution:
        if isinstance(self.space, spaces.MultiDiscrete):
            return distributions.MultiCategorical(logits, np.ravel(self.space.nvec).tolist())
        if isinstance(self.space, spaces.MultiBinary):
            return distributions.Bernoulli(logits)
        return distributions.Categorical(logits)


class _BoxHead(nn.Module):
    def __init__(self, space: spaces.Box, kind: str, state_dependent_std: bool, log_std_init: float) -> None:
        super().__init__()
        if kind != "gaussian" and not has_bounds(space).all():
            raise SpaceError(
                f"a {kind} policy is stretched between an action's bounds, and {space} lacks some. "
                'Give it finite bounds, or use PPO with distribution="gaussian"'
            )
        count = math.prod(space.shape)
        has_two = kind == "beta" or state_dependent_std
        self.kind = kind
        self.size = count * (1 + has_two)
        self.log_std_init = log_std_init
        self.log_std = None if has_two else nn.Parameter(torch.full((count,), float(log_std_init)))

    def forward(self, outputs: Tensor) -> Distribution:
        if self.kind == "beta":
            return distributions.Beta(*(1 + softplus(outputs)).chunk(2, dim=-1))  # above 1, it has one peak
        gaussian = distributions.SquashedGaussian if self.kind == "squashed" else distributions.Gaussian
        if self.log_std is not None:
            return gaussian(outputs, self.log_std.clone())  # or a later update would change this distribution
        mean, log_std = outputs.chunk(2, dim=-1)
        return gaussian(mean, (log_std + self.log_std_init).clamp(*LOG_STD_RANGE))
