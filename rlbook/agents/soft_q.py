"""Soft Q-learning (Haarnoja and others, 2017), and Munchausen DQN (Vieillard, Pietquin and Geist, 2020)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.common.config import inherited, optional, refused, setting
from rlbook.agents.common.policies import EpsilonGreedyPolicy, epsilon_greedy
from rlbook.agents.common.units import ValueUnits
from rlbook.agents.dqn import DQN, DQNConfig
from rlbook.experience import Sample, masked
from rlbook.nn.features import Features
from rlbook.spaces.trees import Tree


@dataclass(frozen=True)
class SoftQConfig(DQNConfig):
    """SoftQ's settings."""

    double: bool = refused(False, "a soft value picks no single next action")
    temperature: float = setting(
        0.01, checks.positive, "the reward for a nat of entropy, in the environment's units"
    )


class SoftmaxPolicy(EpsilonGreedyPolicy):
    """Explores by the softmax of the action values over a temperature, or with chance ε at random."""

    def __init__(self, features: Features, network: nn.Module, units: ValueUnits, temperature: float) -> None:
        super().__init__(features, network)
        self.units = units
        self.temperature = temperature

    def explore(self, outputs: Tensor, mask: Tensor | None, epsilon: float, rng: np.random.Generator) -> Tree:
        return epsilon_greedy(self.units.to_returns(outputs), mask, epsilon, rng, self.temperature)


class SoftQ(DQN):
    """This is Q-learning for an agent that is also paid for its policy's entropy, with Discrete actions.

    Its policy is the softmax of the action values, and its values include the pay for entropy.
    See `Agent` for the arguments, and `SoftQConfig` for the settings.
    """

    config_class = SoftQConfig
    config: SoftQConfig  # type: ignore

    def new_policy(self) -> SoftmaxPolicy:
        return SoftmaxPolicy(self.features, self.online, self.units, self.config.temperature)

    def action_probs(self, obs: Any, *, mask: Any = None) -> np.ndarray:
        """Return the softmax policy at one observation, without ε's random actions, [A]."""
        q = self._legal_q(obs, mask).double()
        return (q / self.config.temperature).softmax(dim=0).numpy()

    def value(self, obs: Any, *, mask: Any = None) -> float:
        return td.soft_value(self._legal_q(obs, mask), self.config.temperature).item()

    def _legal_q(self, obs: Any, mask: Any) -> Tensor:
        self.masks.check_given(mask, needed=True)
        return torch.from_numpy(self.q_values(obs, mask=mask))

    def next_values(self, features: Tree, mask: Tensor | None) -> Tensor:
        return td.soft_value(masked(self.to_returns(self.target(features)), mask), self.config.temperature)


@dataclass(frozen=True)
class MunchausenDQNConfig(SoftQConfig):
    """MunchausenDQN's settings."""

    temperature: float = inherited(SoftQConfig, "temperature", 0.03)
    munchausen_scale: float = setting(
        0.9, checks.fraction, "the share of temperature × log π(a) added to rewards"
    )
    munchausen_clip: float | None = setting(
        1.0, optional(checks.positive), "if given, temperature × log π(a) is kept above minus this"
    )


class MunchausenDQN(SoftQ):
    """This is soft Q-learning that adds its own log-policy to the reward, which keeps each policy near the last.

    Its `q_values` exaggerate how far each action is behind the best. `value` is not affected.
    See `Agent` for the arguments, and `MunchausenDQNConfig` for the settings.
    """

    config_class = MunchausenDQNConfig
    config: MunchausenDQNConfig  # type: ignore

    @torch.no_grad()
    def targets(self, sample: Sample) -> Tensor:
        config = self.config
        q = self.to_returns(self.target(self.features(sample.obs)))
        # This is temperature × log π(a), found without π itself, which underflows to 0.
        log_policy = td.pick(q, sample.action) - td.soft_value(masked(q, sample.mask), config.temperature)
        if config.munchausen_clip is not None:
            log_policy = log_policy.clamp(min=-config.munchausen_clip)
        return super().targets(sample._replace(reward=sample.reward + config.munchausen_scale * log_policy))
