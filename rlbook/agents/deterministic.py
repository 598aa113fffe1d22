"""The policy of DDPG and TD3, which explores by adding noise to one action."""

import numpy as np
import torch
from gymnasium import Space
from torch import Tensor, nn

from rlbook.agents.common.policy import Policy
from rlbook.nn.features import Features
from rlbook.spaces.hybrid import HybridActions
from rlbook.spaces.leaves import SpaceError
from rlbook.spaces.trees import Tree


class DeterministicPolicy(Policy):
    """Takes the network's outputs [B, C], from −1 to 1, as the action. It explores with Gaussian noise of size σ."""

    def __init__(self, features: Features, network: nn.Module, actions: HybridActions, sigma: float) -> None:
        super().__init__(features, network)
        self.actions = actions
        self.sigma = sigma

    @staticmethod
    def output_size(space: Space) -> int:
        """Return C, the count of numbers in an action, or raise SpaceError."""
        actions = HybridActions(space)
        if not (actions.is_continuous and actions.is_bounded):
            raise SpaceError(
                "a deterministic actor follows its critic's slope, so its actions must be Boxes with finite bounds, "
                f"and not {space}. SAC takes discrete actions too, and PPO takes any"
            )
        return actions.n_continuous

    def greedy(self, outputs: Tensor, mask: Tensor | None) -> Tree:
        only_choice = torch.zeros_like(outputs[:, 0], dtype=torch.int64)
        return self.actions.join(only_choice, outputs)

    def explore(self, outputs: Tensor, mask: Tensor | None, epsilon: float, rng: np.random.Generator) -> Tree:
        if epsilon > 0:  # as it is until learning starts
            return self.greedy(2 * torch.rand_like(outputs) - 1, mask)
        noisy = outputs + self.sigma * torch.randn_like(outputs)
        return self.greedy(noisy.clamp(-1, 1), mask)
