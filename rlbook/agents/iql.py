"""Implicit Q-learning (Kostrikov, Nair and Levine, 2021), for recorded steps alone. Chapter 30 builds it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.common.config import inherited, setting, weight
from rlbook.agents.common.offline import OfflineAgent, OfflineConfig
from rlbook.agents.common.policies import StochasticPolicy
from rlbook.experience import Sample
from rlbook.nn import ActionHead, Adam, Critic, frozen_copy, min_q, polyak_update
from rlbook.nn.critics import concat_shape
from rlbook.spaces.hybrid import HybridActions
from rlbook.spaces.trees import Tree, tree_map
from rlbook.training.history import Metrics


@dataclass(frozen=True)
class IQLConfig(OfflineConfig):
    """These are IQL's settings."""

    total_steps: int = inherited(OfflineConfig, "total_steps", 5000)
    expectile: float = setting(0.9, checks.fraction, "0.5 values the data's policy, and near 1 its best")
    beta: float = setting(300.0, weight, "an action is cloned with the weight exp(beta × advantage)")
    max_weight: float = setting(
        100.0, checks.positive, "the weight with which an action is cloned is clipped to this"
    )
    tau: float = setting(0.05, checks.fraction, "how far the target critics move after each update")


class IQL(OfflineAgent):
    """IQL improves on the recorded policy without ever asking its critics about an action that is not in the data.

    It takes discrete and continuous actions. See `OfflineAgent` for the arguments, and `IQLConfig` for the settings.
    """

    config_class = IQLConfig
    has_critic = True
    config: IQLConfig
    policy: StochasticPolicy

    def build(self) -> None:
        self.hybrid = HybridActions(self.action_space)
        in_shape = concat_shape(self.observations.feature_shape, self.hybrid.n_continuous)
        self.critics = nn.ModuleList(
            Critic(self.new_network(self.hybrid.n_discrete, "value_network", in_shape)) for _ in range(2)
        )
        self.targets = frozen_copy(self.critics)
        self.v_network = self.new_network(1, "value_network")
        head = ActionHead(self.action_space).to(self.device)
        self.policy = StochasticPolicy(self.features, self.new_network(head.size), head)
        self.critic_optimiser = Adam(self.critics.parameters(), self.config.learning_rate)
        self.value_optimiser = Adam(self.v_network.parameters(), self.config.learning_rate)
        self.actor_optimiser = Adam(self.policy.parameters(), self.config.learning_rate)

    def value_networks(self) -> list[nn.Module]:
        return [*self.critics, *self.targets, self.v_network]

    def q(self, critics: nn.ModuleList, features: Tree, action: Tree) -> Tensor:
        """Return both critics' values of some recorded actions, [2, B]."""
        discrete, continuous = self.hybrid.split(action)
        return torch.stack([td.pick(critic(features, continuous), discrete) for critic in critics])

    def value_loss(self, advantage: Tensor) -> Tensor:
        """Return the expectile loss of u = Q − V, [B]. It costs more for V to be too low than too high."""
        expectile = self.config.expectile
        weights = torch.where(advantage < 0, 1 - expectile, expectile)
        return (weights * advantage.square()).mean()

    def actor_loss(self, features: Tree, action: Tree, advantage: Tensor) -> Tensor:
        """Return the loss of cloning the recorded actions, each weighted by exp(β × advantage)."""
        weights = (self.config.beta * advantage.detach()).exp().clamp(max=self.config.max_weight)
        log_prob = self.policy.distribution(self.policy.network(features)).log_prob(action)
        return -(weights * log_prob).mean()

    def critic_loss(self, sample: Sample, features: Tree) -> Tensor:
        """Return both critics' mean squared error from r + γ V(s′)."""
        with torch.no_grad():
            next_value = self.v_network(self.features(sample.next_obs)).squeeze(1)
            target = self.units.factor * sample.reward + sample.discount * next_value
        return (self.q(self.critics, features, sample.action) - target).square().mean()

    def update(self, sample: Sample) -> Metrics:
        features = self.features(sample.obs)
        q = self.q(self.targets, features, sample.action).amin(dim=0)
        advantage = q - self.v_network(features).squeeze(1)

        value_loss = self.value_loss(advantage)
        self.descend(self.value_optimiser, value_loss)
        actor_loss = self.actor_loss(features, sample.action, advantage)
        self.descend(self.actor_optimiser, actor_loss)
        critic_loss = self.critic_loss(sample, features)
        grad_norm = self.descend(self.critic_optimiser, critic_loss)
        polyak_update(self.targets, self.critics, self.config.tau)
        losses = {"loss": critic_loss, "value_loss": value_loss, "actor_loss": actor_loss}
        return {**losses, "grad_norm": grad_norm}

    @torch.no_grad()
    def value(self, obs: Any) -> float:
        """Return V, the expectile of the recorded actions' values at one observation, in reward units."""
        return self.v_network(self.encode(obs)).item() / self.units.factor

    @torch.no_grad()
    def q_values(self, obs: Any) -> np.ndarray:
        """Return the lower critic's value of each discrete choice, with any Boxes at their greedy values, [J]."""
        greedy_action, _ = self.policy(self.observations.pack([obs], self.device))
        _, continuous = self.hybrid.split(greedy_action)
        return min_q(self.critics, self.encode(obs), continuous)[0].cpu().numpy() / self.units.factor

    @torch.no_grad()
    def action_probs(self, obs: Any) -> Any:
        """Return each action's probability at one observation: [A] for Discrete, and see `Distribution.probs`."""
        distribution = self.policy.distribution(self.policy.network(self.encode(obs)))
        return tree_map(lambda probs: probs[0].cpu().numpy(), distribution.probs())
