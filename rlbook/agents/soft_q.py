"""Soft Q-learning (Haarnoja and others, 2017), and Munchausen DQN (Vieillard, Pietquin and Geist, 2020)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.common.config import amount, inherited, optional, refused, setting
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
    temperature: float | str = setting(
        "1%", amount(checks.positive), "the pay for a nat of entropy: a reward, or a share of the largest"
    )


class SoftmaxPolicy(EpsilonGreedyPolicy):
    """Explores by the softmax of the action values over a temperature, or with chance ε at random."""

    def __init__(
        self, features: Features, network: nn.Module, units: ValueUnits, temperature: float | str
    ) -> None:
        super().__init__(features, network)
        self.units = units
        self.temperature = temperature

    def explore(self, outputs: Tensor, mask: Tensor | None, epsilon: float, rng: np.random.Generator) -> Tree:
        temperature = self.units.amount(self.temperature)
        return epsilon_greedy(self.units.to_returns(outputs), mask, epsilon, rng, temperature)


class SoftQ(DQN):
    """This is Q-learning for an agent that is also paid for its policy's entropy, with Discrete actions.

    Its policy is the softmax of the action values, and its values include the pay for entropy.
    See `Agent` for the arguments, and `SoftQConfig` for the settings.
    """

    config_class = SoftQConfig
    config: SoftQConfig  # type: ignore

    def new_policy(self) -> SoftmaxPolicy:
        return SoftmaxPolicy(self.features, self.online, self.units, self.config.temperature)

    @property
    def temperature(self) -> float:
        """A nat of entropy is worth this much, in the environment's reward units."""
        return self.units.amount(self.config.temperature)

    def action_probs(self, obs: Any, *, mask: Any = None) -> np.ndarray:
        """Return the softmax policy at one observation, without ε's random actions, [A]."""
        q = self._legal_q(obs, mask).double()
        return (q / self.temperature).softmax(dim=0).numpy()

    def value(self, obs: Any, *, mask: Any = None) -> float:
        return td.soft_value(self._legal_q(obs, mask), self.temperature).item()

    def _legal_q(self, obs: Any, mask: Any) -> Tensor:
        self.masks.check_given(mask, needed=True)
        return torch.from_numpy(self.q_values(obs, mask=mask))

    def next_values(self, features: Tree, mask: Tensor | None) -> Tensor:
        return td.soft_value(masked(self.to_returns(self.target(features)), mask), self.temperature)


@dataclass(frozen=True)
class MunchausenDQNConfig(SoftQConfig):
    """MunchausenDQN's settings."""

    temperature: float | str = inherited(SoftQConfig, "temperature", "3%")
    munchausen_scale: float = setting(
        0.9, checks.fraction, "the share of temperature × log π(a) added to rewards"
    )
    munchausen_clip: float | str | None = setting(
        "100%", optional(amount(checks.positive)), "if given, temperature × log π(a) is kept above minus this"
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
        log_policy = td.pick(q, sample.action) - td.soft_value(masked(q, sample.mask), self.temperature)
        if config.munchausen_clip is not None:
            log_policy = log_policy.clamp(min=-self.units.amount(config.munchausen_clip))
        return super().targets(sample._replace(reward=sample.reward + config.munchausen_scale * log_policy))
