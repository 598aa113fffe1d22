"""Critics that value a state and an action together."""

from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor, nn

from rlbook.spaces.trees import ShapeTree, Tree, named, tree_map


class Critic(nn.Module):
    """Maps features [B, ...] and a continuous action [B, C] to Q for each of J discrete actions, [B, J].

    With only continuous actions J is 1, and with only discrete ones C is 0.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tree, continuous: Tensor) -> Tensor:
        return self.network(concat(features, continuous))


def min_q(critics: Iterable[nn.Module], features: Tree, continuous: Tensor) -> Tensor:
    """Return the lowest of the critics' values, [B, J]. An actor seeks out wherever one critic errs upwards."""
    return reduce(torch.minimum, [critic(features, continuous) for critic in critics])


def concat(features: Tree, action: Tensor) -> Tree:
    """Return one input for a network. An action [..., C] extends a vector, and is a part "/action" of anything else."""
    if isinstance(features, Tensor) and features.ndim == action.ndim:
        return torch.cat([features, action], dim=-1)
    return {**named(features), "/action": action} if action.shape[-1] else features


def concat_shape(feature_shape: ShapeTree, action_size: int) -> ShapeTree:
    """Return the shape of one row of what `concat` gives."""
    features = tree_map(lambda shape: torch.empty(1, *shape), feature_shape)
    return tree_map(lambda part: tuple(part.shape[1:]), concat(features, torch.empty(1, action_size)))
