"""Twin delayed DDPG (Fujimoto, van Hoof and Meger, 2018). Chapter 25 builds it.

Actions are packed so that their bounds are ±1. Every noise is therefore a share of half of an action's range.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from rlbook import checks
from rlbook.agents.common.config import Config, flag, inherited, optional, scheduled, setting, weight
from rlbook.agents.common.off_policy import OffPolicyAgent, OffPolicyConfig
from rlbook.agents.deterministic import DeterministicPolicy
from rlbook.experience import Sample
from rlbook.nn import Adam, Critic, frozen_copy, min_q, polyak_update
from rlbook.nn.critics import concat_shape
from rlbook.schedules import Schedule
from rlbook.spaces.hybrid import HybridActions
from rlbook.spaces.trees import Tree
from rlbook.training.history import Metrics


@dataclass(frozen=True)
class TD3Config(OffPolicyConfig):
    """These are TD3's settings. With `twin_critics=False, policy_delay=1, target_noise=0` it is DDPG."""

    total_steps: int = inherited(Config, "total_steps", 20_000)
    learning_rate: float | Schedule = inherited(Config, "learning_rate", 2e-3)
    max_grad_norm: float = inherited(Config, "max_grad_norm", 1e4)
    batch_size: int = inherited(OffPolicyConfig, "batch_size", 128)
    train_freq: int = inherited(OffPolicyConfig, "train_freq", 1)
    actor_learning_rate: float | Schedule | None = setting(
        None, optional(scheduled()), "the actor's step size; None is the critics' learning_rate"
    )
    tau: float = setting(0.02, checks.fraction, "how far the target networks move after each actor update")
    action_noise: float = setting(0.1, weight, "σ of the noise that explores")
    twin_critics: bool = setting(True, flag, "targets use the lower of two critics")
    policy_delay: int = setting(2, checks.count, "updates of the critics for each of the actor")
    target_noise: float = setting(0.2, weight, "σ of the noise that is added to the target's action")
    target_noise_clip: float = setting(0.5, weight, "the noise in the target's action is clipped to ± this")


class TD3(OffPolicyAgent):
    """TD3 moves a deterministic actor up its critic's slope, and guards against the critic's errors in three ways.

    Actions must be bounded Boxes. See `Agent` for the arguments, and `TD3Config` for the settings.
    """

    config_class = TD3Config
    has_critic = True
    config: TD3Config

    def build(self) -> None:
        config = self.config
        action_size = DeterministicPolicy.output_size(self.action_space)
        self.hybrid = HybridActions(self.action_space)
        self.actor = nn.Sequential(self.new_network(action_size), nn.Tanh()).eval()
        in_shape = concat_shape(self.observations.feature_shape, action_size)
        self.critics = nn.ModuleList(
            Critic(self.new_network(1, "value_network", in_shape)) for _ in range(1 + config.twin_critics)
        )
        self.target_actor = frozen_copy(self.actor)
        self.target_critics = frozen_copy(self.critics)
        self.policy = DeterministicPolicy(self.features, self.actor, self.hybrid, config.action_noise)
        actor_rate = (
            config.learning_rate if config.actor_learning_rate is None else config.actor_learning_rate
        )
        self.actor_optimiser = Adam(self.actor.parameters(), actor_rate)
        self.critic_optimiser = Adam(self.critics.parameters(), config.learning_rate)
        self.replay = self.new_replay()

    def value_networks(self) -> list[nn.Module]:
        return [*self.critics, *self.target_critics]

    def target_action(self, next_features: Tree) -> Tensor:
        """Return a′ = clip(μ′(s′) + clip(noise)), [B, C]. The noise smooths away narrow peaks in the critics."""
        config = self.config
        action = self.target_actor(next_features)
        noise = config.target_noise * torch.randn_like(action)
        noise = noise.clamp(-config.target_noise_clip, config.target_noise_clip)
        return (action + noise).clamp(-1, 1)

    @torch.no_grad()
    def targets(self, sample: Sample) -> Tensor:
        """Return r + γ min Q′(s′, a′) for each step, [B]. A sample's discount is γ, or 0 after a termination."""
        next_features = self.features(sample.next_obs)
        next_q = min_q(self.target_critics, next_features, self.target_action(next_features)).squeeze(1)
        return self.units.factor * sample.reward + sample.discount * next_q

    def critic_loss(self, sample: Sample) -> Tensor:
        """Return the critics' mean squared error from their common targets."""
        features = self.features(sample.obs)
        _, action = self.hybrid.split(sample.action)
        q = torch.stack([critic(features, action).squeeze(1) for critic in self.critics])
        return (q - self.targets(sample)).square().mean()

    def actor_loss(self, sample: Sample) -> Tensor:
        """Return minus the first critic's mean value of the actor's own actions, −Q₁(s, μ(s))."""
        features = self.features(sample.obs)
        return -self.critics[0](features, self.actor(features)).mean()

    def update(self, sample: Sample) -> Metrics:
        critic_loss = self.critic_loss(sample)
        metrics = {"loss": critic_loss, "grad_norm": self.descend(self.critic_optimiser, critic_loss)}
        if (self.updates + 1) % self.config.policy_delay == 0:
            metrics["actor_loss"] = actor_loss = self.actor_loss(sample)
            self.descend(self.actor_optimiser, actor_loss)
            polyak_update(self.target_actor, self.actor, self.config.tau)
            polyak_update(self.target_critics, self.critics, self.config.tau)
        return metrics

    @torch.no_grad()
    def value(self, obs: Any) -> float:
        """Return the lower critic's value of the actor's action at one observation, in reward units."""
        features = self.encode(obs)
        return min_q(self.critics, features, self.actor(features)).item() / self.units.factor
