"""The dueling head (Wang and others, 2016)."""

from torch import Tensor, nn

from rlbook.spaces.trees import Tree


def duel(outputs: Tensor) -> Tensor:
    """Read outputs [B, 1 + A, ...] as a value and A advantages, and return the action values [B, A, ...]."""
    value = outputs[:, :1]
    advantage = outputs[:, 1:]
    return value + advantage - advantage.mean(dim=1, keepdim=True)


class Dueling(nn.Module):
    """Passes a network's outputs through `duel`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tree) -> Tensor:
        return duel(self.network(features))
