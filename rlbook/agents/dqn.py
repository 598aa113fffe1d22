"""Deep Q-learning (Mnih and others, 2015). Chapter 09 builds it, and chapter 10 adds what is marked as its own.

`common/off_policy.py` has the loop around it. `self.features` turns observations into a network's inputs, as a Tree:
a tensor, or a dict of them. A `mask` [B, A] marks the legal actions, and None allows them all.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.common.config import flag, scheduled, setting
from rlbook.agents.common.off_policy import OffPolicyAgent, OffPolicyConfig
from rlbook.agents.common.policies import EpsilonGreedyPolicy
from rlbook.experience import Batch, PrioritisedReplayBuffer, ReplayBuffer, Sample, masked
from rlbook.nn import Adam, frozen_copy, polyak_update
from rlbook.nn.dueling import Dueling
from rlbook.nn.modes import training_mode
from rlbook.schedules import Linear, Schedule
from rlbook.spaces.masks import count_actions
from rlbook.spaces.trees import Tree
from rlbook.training.history import Metrics


@dataclass(frozen=True)
class DQNConfig(OffPolicyConfig):
    """These are DQN's settings."""

    epsilon: float | Schedule = setting(
        Linear(1.0, 0.05, fraction=0.3), scheduled(high=1), "the chance of a random action"
    )
    target_update_interval: int = setting(200, checks.count, "environment steps between target updates")
    tau: float = setting(1.0, checks.fraction, "how far the target network moves each time; 1 copies")
    double: bool = setting(False, flag, "the online network picks the next action, and the target values it")
    dueling: bool = setting(False, flag, "the network gives a state's value and each action's advantage")
    # Chapter 10
    n_steps: int = setting(1, checks.count, "rewards in each target")
    prioritised: bool = setting(False, flag, "replay steps with large errors more often")
    priority_alpha: float = setting(0.6, checks.fraction, "the power of the error that sets a step's chance")
    priority_beta: float | Schedule = setting(
        Linear(0.4, 1.0), scheduled(high=1), "how far importance weights undo the bias of prioritised replay"
    )
    rescale: bool = setting(False, flag, "learn about √|Q| in place of Q, for rewards of many sizes")

    def scales_rewards(self, given: Collection[str]) -> bool:
        return self.rescale or super().scales_rewards(given)


class DQN(OffPolicyAgent):
    """DQN is Q-learning with a neural network, experience replay and a target network, for Discrete actions.

    See `Agent` for the arguments, and `DQNConfig` for the settings.
    """

    config_class = DQNConfig
    obeys_masks = True
    config: DQNConfig

    def build(self) -> None:
        self.online: Any = self.q_network().eval()  # it is in train mode only inside `update`
        self.target = frozen_copy(self.online, sharing=self.units)
        self.policy = self.new_policy()  # each round is played with this, at the ε of the setting `epsilon`
        self.optimiser = Adam(self.online.parameters(), self.config.learning_rate)
        self.replay = self.new_buffer()

    def q_network(self) -> nn.Module:
        """Make a network from features to action values [B, A]."""
        n_actions = count_actions(self.action_space, type(self).__name__)
        if self.config.dueling:
            return Dueling(self.new_network(1 + n_actions))
        return self.new_network(n_actions)

    def new_policy(self) -> EpsilonGreedyPolicy:
        return EpsilonGreedyPolicy(self.features, self.online)

    def value_networks(self) -> list[nn.Module]:
        return [self.online, self.target]

    # The loss. The network learns values that are scaled to a handy size, but rewards add up in their own units.
    # So `to_returns` unscales Q(s′), and `to_outputs` scales the target. Each is one multiplication.

    def next_values(self, features: Tree, mask: Tensor | None) -> Tensor:
        """Return the target network's value of the best next action, [B]. With `double`, the online one chooses it."""
        next_q = self.target(features)
        chooser_q = self.online(features) if self.config.double else next_q
        best_action = masked(chooser_q, mask).argmax(dim=-1)
        return self.to_returns(td.pick(next_q, best_action))  # pick takes next_q[i, best_action[i]]

    @torch.no_grad()
    def targets(self, sample: Sample) -> Tensor:
        """Return r + γ max Q(s′, a′), [B]. A discount is γ, or γⁿ after n rewards, or 0 after a termination."""
        next_values = self.next_values(self.features(sample.next_obs), sample.next_mask)
        return self.to_outputs(sample.reward + sample.discount * next_values)

    def loss(self, sample: Sample) -> tuple[Tensor, Tensor]:
        """Return each step's squared TD error, and the error's size, both [B]."""
        q = td.pick(self.online(self.features(sample.obs)), sample.action)
        errors = checks.shaped("targets", self.targets(sample), q.shape) - q  # it raises before a broadcast
        return errors.square(), errors.detach().abs()

    # The algorithm: after each round, move the target network if it is due, then store the steps and update

    def learn_from(self, batch: Batch) -> Mapping[str, float]:
        steps_before = self.steps - batch.reward.numel()  # `steps` already counts this batch
        self.update_target(steps_before, self.steps)
        return super().learn_from(batch)

    def update_target(self, steps_before: int, steps_after: int) -> None:
        """Make the soft updates that fall due between two counts of steps, all in one. With τ = 1, it is a copy."""
        interval = self.config.target_update_interval
        if due := steps_after // interval - steps_before // interval:
            # Each leaves 1 − τ of the gap. "Polyak" is the usual name for a soft update.
            polyak_update(self.target, self.online, tau=1 - (1 - self.config.tau) ** due)

    def update(self, sample: Sample) -> Metrics:
        with training_mode(self.online):  # for a network of your own with dropout or batch normalisation
            losses, error_sizes = self.loss(sample)
            checks.shaped("losses", losses, sample.weight.shape)
            loss = (sample.weight * losses).mean()  # each weight is 1, unless replay is prioritised
            grad_norm = self.descend(self.optimiser, loss)  # clips the gradient's norm, and steps Adam
        if self.config.prioritised:
            self.update_priorities(sample, error_sizes)
        return {"loss": loss, "grad_norm": grad_norm, "epsilon": self.epsilon}

    @torch.no_grad()
    def q_values(self, obs: Any, *, mask: Any = None) -> np.ndarray:
        """Return each action's value at one observation, in reward units, [A]. An illegal one's is −inf."""
        q = self.to_returns(self.online(self.encode(obs)))  # encode gives the features of a batch of one
        return masked(q, self.masks.pack(mask, self.device))[0].cpu().numpy()  # pack makes a tensor [1, A]

    def value(self, obs: Any, *, mask: Any = None) -> float:
        """Return the best legal action's value. An agent that has learned with masks must be given one."""
        self.masks.check_given(mask, needed=True)  # which raises only in that case
        return float(self.q_values(obs, mask=mask).max())

    # Chapter 10. By default, replay is uniform and of single steps

    def new_buffer(self, **options: Any) -> ReplayBuffer:
        if self.config.prioritised:
            options |= {"kind": PrioritisedReplayBuffer, "alpha": self.config.priority_alpha}
        return self.new_replay(n_steps=self.config.n_steps, **options)

    def sample(self) -> Sample:
        return self.draw(self.replay, self.config.batch_size)

    def draw(self, replay: Any, size: int) -> Sample:
        """Draw steps uniformly, or by priority with importance weights of strength β. DQfD has two buffers."""
        if self.config.prioritised:
            return replay.sample(size, beta=self.now(self.config.priority_beta))
        return replay.sample(size)

    def update_priorities(self, sample: Sample, priorities: Tensor) -> None:
        self.replay.update_priorities(sample.place, priorities)  # a step's place is its index in the buffer

    def to_outputs(self, returns: Tensor) -> Tensor:
        """Turn returns into what the network should give: scaled, and squashed with `rescale`."""
        return self.units.to_outputs(returns)

    def to_returns(self, outputs: Tensor) -> Tensor:
        """Undo `to_outputs`."""
        return self.units.to_returns(outputs)
