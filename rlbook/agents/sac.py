"""Soft actor-critic (Haarnoja and others, 2018). Chapter 19 builds it.

An action has C continuous numbers, and one of J choices, which are all the combinations of its discrete parts. With
continuous actions alone, as in the chapter, J is 1: that choice is certain, and each sum over choices has one term.
`common/policies.py` has the policy, and `common/off_policy.py` calls `update` after each round.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.common.config import Config, amount, auto_or_scheduled, inherited, optional, setting
from rlbook.agents.common.off_policy import OffPolicyAgent, OffPolicyConfig
from rlbook.agents.common.policies import SquashedPolicy
from rlbook.experience import Batch, Sample
from rlbook.nn import Adam, Critic, frozen, frozen_copy, min_q, polyak_update
from rlbook.nn.critics import concat_shape
from rlbook.schedules import Schedule
from rlbook.spaces.hybrid import HybridActions
from rlbook.spaces.trees import Tree, tree_map
from rlbook.stacking import anywhere, choose
from rlbook.training.history import Metrics


@dataclass(frozen=True)
class SACConfig(OffPolicyConfig):
    """These are SAC's settings."""

    total_steps: int = inherited(Config, "total_steps", 20_000)
    learning_rate: float | Schedule = inherited(Config, "learning_rate", 2e-3)
    max_grad_norm: float = inherited(Config, "max_grad_norm", 1e4)  # in effect, no clipping
    batch_size: int = inherited(OffPolicyConfig, "batch_size", 128)
    train_freq: int = inherited(OffPolicyConfig, "train_freq", 1)
    tau: float = setting(0.02, checks.fraction, "how far the target critics move after each update")
    ent_coef: float | Schedule | str = setting(
        "auto", auto_or_scheduled, 'the temperature α, in the env\'s reward units; "auto" learns it'
    )
    initial_ent_coef: float | str = setting(
        "10%", amount(checks.positive), "where a learned α starts: a reward, or a share of the largest"
    )
    target_entropy: float | None = setting(
        None,
        optional(checks.number),
        "the entropy that a learned α holds; None is −1 for each number in an action, plus ln(choices) / 4",
    )


class SAC(OffPolicyAgent):
    """SAC is an off-policy actor-critic that is paid for entropy as well as for reward.

    Boxes must be bounded. `value` and `q_values` are soft: they count the entropy to come.
    See `Agent` for the arguments, and `SACConfig` for the settings.
    """

    config_class = SACConfig
    has_critic = True  # so it accepts value_network=
    config: SACConfig
    policy: SquashedPolicy

    def build(self) -> None:
        self.hybrid = HybridActions(self.action_space)
        first_alpha = self.units.amount(self.config.initial_ent_coef)
        self.log_temperature = nn.Parameter(torch.tensor(math.log(first_alpha), device=self.device))
        self.actor, self.critics = self.new_networks(SquashedPolicy.output_size(self.action_space))
        self.targets = frozen_copy(self.critics)
        self.policy = SquashedPolicy(self.features, self.actor, self.hybrid)
        weights = [self.log_temperature, *self.actor.parameters(), *self.critics.parameters()]
        self.optimiser = Adam(weights, self.config.learning_rate)
        self.replay = self.new_replay()

    def new_networks(self, actor_size: int) -> tuple[nn.Module, nn.ModuleList]:
        """Make the actor, and two critics. Each reads features with the C numbers appended, and gives Q, [B, J]."""
        actor = self.new_network(actor_size)  # J logits, C means and C values of log σ
        in_shape = concat_shape(self.observations.feature_shape, self.hybrid.n_continuous)
        make = partial(self.new_network, self.hybrid.n_discrete, maker="value_network", in_shape=in_shape)
        return actor, nn.ModuleList([Critic(make()), Critic(make())])

    @property
    def alpha(self) -> Tensor | float:
        """The temperature α is what a nat of entropy is worth, in reward units. No gradient flows through it."""
        ent_coef: Any = self.config.ent_coef
        return self.log_temperature.detach().exp() if ent_coef == "auto" else self.now(ent_coef)

    def soft_value(
        self, critics: nn.ModuleList, features: Tree, noise: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return one sample of min Q − α ln π at each state, and of the entropy −ln π, both [B]."""
        discrete, continuous = self.policy.distribution(self.actor(features))
        action, log_density = continuous.rsample_action(noise)  # tanh(μ + σ × noise), [B, C], and ln π, [B]
        q = min_q(critics, features, action)  # [B, J]
        probs = discrete.probs()  # [B, J]
        choice_entropy = -(probs * discrete.log_p).sum(dim=1)  # which is 0 when J is 1
        entropy = choice_entropy - log_density
        alpha = self.units.factor * self.alpha  # the critics learn scaled rewards, so α is scaled too
        return (probs * q).sum(dim=1) + alpha * entropy, entropy

    def critic_loss(self, sample: Sample, features: Tree, next_features: Tree) -> Tensor:
        """Return both critics' mean squared error from r + γ V(s′), where V is by the target critics."""
        with torch.no_grad():
            next_value, _ = self.soft_value(self.targets, next_features)
            target = self.units.factor * sample.reward + sample.discount * next_value
        choice, action = self.hybrid.split(sample.action)  # the discrete part [B], and the continuous [B, C]
        # pick takes each row's entry for its choice, so q is [2, B].
        q = torch.stack([td.pick(critic(features, action), choice) for critic in self.critics])
        return (q - target).square().mean()

    def actor_loss(self, features: Tree) -> tuple[Tensor, Tensor]:
        """Return minus the mean soft value, and the policy's mean entropy."""
        with frozen(self.critics):  # or the critics would learn to flatter the actor
            value, entropy = self.soft_value(self.critics, features)
        return -value.mean(), entropy.detach().mean()

    def temperature_loss(self, entropy: Tensor) -> Tensor:
        """Return a loss that lowers α while the entropy is above its target, and raises it while below."""
        target = self.config.target_entropy
        if target is None:  # a rule of thumb: −1 for each number, and a quarter of a choice's most, ln J
            target = math.log(self.hybrid.n_discrete) / 4 - self.hybrid.n_continuous
        return self.log_temperature * (entropy - target)

    def encode_sample(self, sample: Sample) -> tuple[Tree, Tree]:
        """Return what the networks read before and after each step. RecurrentSAC puts its memories here."""
        return self.features(sample.obs), self.features(sample.next_obs)

    def update(self, sample: Sample) -> Metrics:
        features, next_features = self.encode_sample(sample)
        critic_loss = self.critic_loss(sample, features, next_features)
        actor_loss, entropy = self.actor_loss(features)
        loss = critic_loss + actor_loss  # each reaches only its own weights, so one step serves for all
        if self.config.ent_coef == "auto":
            loss = loss + self.temperature_loss(entropy)
        grad_norm = self.descend(self.optimiser, loss)  # steps Adam, after any clip of the joint gradient
        polyak_update(self.targets, self.critics, self.config.tau)
        losses = {"loss": loss, "value_loss": critic_loss, "actor_loss": actor_loss}
        return {**losses, "entropy": entropy, "temperature": self.alpha, "grad_norm": grad_norm}

    # The critics learn scaled values, and must follow when the rewards turn out to be larger. See docs/units.md

    def value_networks(self) -> list[nn.Module]:
        return [*self.critics, *self.targets]

    def measure_rewards(self, batch: Batch) -> None:
        """Until a reward has been learned from, an α that began as a share of the largest keeps in step with it."""
        is_settled = self.has_learned_rewards
        before = self.units.amount(self.config.initial_ent_coef)
        super().measure_rewards(batch)
        growth = choose(is_settled, 1.0, self.units.amount(self.config.initial_ent_coef) / before)
        if anywhere(growth != 1):
            self.log_temperature.detach().add_(torch.as_tensor(growth, dtype=torch.float64).log().float())

    # What it has learned, in the environment's reward units

    @property
    def temperature(self) -> float:
        """This is α as a plain number."""
        return float(self.alpha)

    @torch.no_grad()
    def value(self, obs: Any) -> float:
        """Return the soft value of one observation. It averages 256 fixed draws, so asking twice gives one answer."""
        # Repeat the observation's features 256 times. They may be a dict of tensors.
        features = tree_map(lambda row: row.expand(256, *row.shape[1:]), self.encode(obs))
        noise = torch.randn(256, self.hybrid.n_continuous, generator=torch.Generator().manual_seed(0))
        value, _ = self.soft_value(self.critics, features, noise.to(self.device))
        return value.mean().item() / self.units.factor

    @torch.no_grad()
    def q_values(self, obs: Any) -> np.ndarray:
        """Return the lower critic's soft value of each discrete choice, with any Boxes at their greedy values, [J]."""
        features = self.encode(obs)
        action = self.policy.distribution(self.actor(features)).continuous.mode().tanh()  # tanh μ
        return min_q(self.critics, features, action)[0].cpu().numpy() / self.units.factor

    @torch.no_grad()
    def action_probs(self, obs: Any) -> np.ndarray:
        """Return the probability of each discrete choice, [J]. Of several discrete parts, the last varies fastest."""
        if self.hybrid.is_continuous:
            raise TypeError("continuous actions have a density, and no list of probabilities")
        return self.policy.distribution(self.actor(self.encode(obs))).discrete.probs()[0].cpu().numpy()
