"""What C51, QR-DQN, IQN and FQF share: a distribution of returns in place of each action value."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbook import td
from rlbook.agents.common.policies import EpsilonGreedyPolicy
from rlbook.agents.dqn import DQN
from rlbook.experience import Sample, masked
from rlbook.nn.dueling import duel
from rlbook.return_distribution import ReturnDistribution
from rlbook.spaces.masks import count_actions
from rlbook.spaces.trees import Tree


class ReturnNetwork(nn.Module):
    """Predicts N returns and their probabilities for each action. A subclass gives `outcomes`."""

    def outcomes(self, features: Tree) -> tuple[Tensor, Tensor]:
        """Return the returns, in the environment's units, and their probabilities, both [B, A, N]."""
        raise NotImplementedError

    def scores(self, features: Tree) -> Tensor:
        """Return what the greedy action maximises, [B, A]."""
        return mean(*self.outcomes(features))


class TableNetwork(ReturnNetwork):
    """Lays a network's outputs out as N numbers for each action, [B, A, N]. With `dueling`, the first N are a value."""

    def __init__(self, network: nn.Module, size: int, dueling: bool) -> None:
        super().__init__()
        self.network = network
        self.size = size
        self.dueling = dueling

    def forward(self, features: Tree) -> Tensor:
        table = self.network(features).unflatten(1, (-1, self.size))
        return duel(table) if self.dueling else table


class DistributionalPolicy(EpsilonGreedyPolicy):
    """Is ε-greedy on a ReturnNetwork's scores."""

    network: ReturnNetwork  # type: ignore

    def step(self, obs: Tree, memory: Tensor | None) -> tuple[Tensor, Tensor | None]:
        return self.network.scores(self.features(obs)), memory


class DistributionalDQN(DQN):
    """This is a DQN whose `q_network` is a ReturnNetwork. A subclass gives that and `loss`."""

    online: ReturnNetwork
    target: ReturnNetwork

    @property
    def n_rows(self) -> int:
        """A network's table has a row for each action, and with `dueling` one for the state."""
        return count_actions(self.action_space, type(self).__name__) + self.config.dueling

    def new_policy(self) -> DistributionalPolicy:
        return DistributionalPolicy(self.features, self.online)

    def next_outcomes(self, features: Tree, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the target network's returns and probabilities for the best action, both [B, N]."""
        returns, probs = self.target.outcomes(features)
        scores = self.online.scores(features) if self.config.double else mean(returns, probs)
        best_action = masked(scores, mask).argmax(dim=1)
        return td.pick_vector(returns, best_action), td.pick_vector(probs, best_action)

    @torch.no_grad()
    def target_outcomes(self, sample: Sample) -> tuple[Tensor, Tensor]:
        """Return the distributional Bellman target: the returns r + γZ and their probabilities, both [B, N]."""
        returns, probs = self.next_outcomes(self.features(sample.next_obs), sample.next_mask)
        return td.td_target(sample.reward[:, None], sample.discount[:, None], returns), probs

    @torch.no_grad()
    def q_values(self, obs: Any, *, mask: Any = None) -> np.ndarray:
        q = mean(*self.online.outcomes(self.encode(obs)))
        return masked(q, self.masks.pack(mask, self.device))[0].cpu().numpy()

    @torch.no_grad()
    def distribution(self, obs: Any) -> ReturnDistribution:
        """Return each action's distribution of returns at one observation, in reward units: [A] of them."""
        returns, probs = self.online.outcomes(self.encode(obs))
        return ReturnDistribution(returns[0].cpu().numpy(), probs[0].cpu().numpy())


def mean(returns: Tensor, probs: Tensor) -> Tensor:
    """Return the mean [...] of returns [..., N] that have these probabilities [..., N]."""
    return (returns * probs).sum(dim=-1)
