"""Deep Q-learning (Mnih and others, 2015), with its common improvements as settings."""

import copy
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor, nn

from rlbook import checks, td
from rlbook.agents.config import flag, scheduled, setting
from rlbook.agents.off_policy import OffPolicyAgent, OffPolicyConfig, move_towards
from rlbook.experience import Batch, PrioritisedReplayBuffer, ReplayBuffer, Sample, SpaceError, masked
from rlbook.experience.trees import Tree
from rlbook.nn.modes import has_modes, training_mode
from rlbook.nn.optimisers import Adam
from rlbook.schedules import Linear, Schedule


@dataclass(frozen=True)
class DQNConfig(OffPolicyConfig):
    """DQN's settings."""

    epsilon: float | Schedule = setting(Linear(1.0, 0.05, 0.3), scheduled(1), "the chance of a random action")
    target_update_interval: int = setting(200, checks.count, "environment steps between target updates")
    tau: float = setting(1.0, checks.fraction, "how far the target network moves each time; 1 copies")
    double: bool = setting(False, flag, "the online network picks the next action, and the target values it")
    dueling: bool = setting(False, flag, "the network gives a state's value and each action's advantage")
    n_steps: int = setting(1, checks.count, "rewards in each target")
    prioritised: bool = setting(False, flag, "replay steps with large errors more often")
    priority_alpha: float = setting(0.6, checks.fraction, "the power of the error that sets a step's chance")
    priority_beta: float | Schedule = setting(Linear(0.4, 1.0), scheduled(1), "how fully weights undo that")
    rescale: bool = setting(False, flag, "learn squashed values, for rewards of very different sizes")


def duel(outputs: Tensor) -> Tensor:
    """Read outputs as a value and A advantages: [B, 1 + A, ...] to action values [B, A, ...]."""
    value, advantage = outputs[:, :1], outputs[:, 1:]
    return value + advantage - advantage.mean(dim=1, keepdim=True)


class Dueling(nn.Module):
    """A network whose outputs go through `duel`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tree) -> Tensor:
        return duel(self.network(features))


class DQN(OffPolicyAgent):
    """Q-learning with a neural network, experience replay and a target network. For Discrete actions.

    See `Agent` for the arguments, and `DQNConfig` for the settings.
    """

    config_class = DQNConfig
    obeys_masks = True
    acting_parts = ("online",)
    config: DQNConfig

    def build(self) -> None:
        self.choices = self.list_choices()
        self.n_actions = self.choices.shape[-1]
        self.online: Any = self.q_network().eval()
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self.optimiser = Adam(self.online.parameters())
        self._has_modes = has_modes(self.online)
        self.replay = self.new_buffer()

    def list_choices(self) -> np.ndarray:
        """Which entries of one observation's action values stand for an action, [A]."""
        if not isinstance(self.action_space, Discrete):
            raise SpaceError(
                f"{type(self).__name__} needs Discrete actions, to take a maximum over, but got {self.action_space}. "
                "BDQ, PPO and SAC take other actions"
            )
        return np.ones(self.action_space.n, bool)

    def q_network(self) -> nn.Module:
        """A network from features to action values, [B, A]."""
        network = self.new_network(self.n_actions + self.config.dueling)
        return Dueling(network) if self.config.dueling else network

    def new_buffer(self, **options: Any) -> Any:
        """An empty replay buffer of the kind that the settings ask for."""
        config = self.config
        if config.prioritised:
            return self.new_replay(
                PrioritisedReplayBuffer, n_steps=config.n_steps, alpha=config.priority_alpha, **options
            )
        return self.new_replay(ReplayBuffer, n_steps=config.n_steps, **options)

    def parts(self) -> dict[str, Any]:
        return {
            "online": self.online,
            "target": self.target,
            "optimiser": self.optimiser,
            "replay": self.replay,
        }

    # Units: a network's outputs may be scaled and squashed, but rewards add up only in the environment's own

    def to_outputs(self, returns: Tensor) -> Tensor:
        """Returns in the environment's reward units, as the network should give them. Any shape."""
        scaled = returns if self.config.reward_scale == 1 else self.config.reward_scale * returns
        return td.rescale(scaled) if self.config.rescale else scaled

    def to_returns(self, outputs: Tensor) -> Tensor:
        """The inverse of `to_outputs`."""
        scaled = td.unrescale(outputs) if self.config.rescale else outputs
        return scaled if self.config.reward_scale == 1 else scaled / self.config.reward_scale

    # Acting

    @torch.no_grad()
    def estimates(self, obs: Tree) -> Tensor:
        """Action values for packed observations, in the environment's reward units, [B, A]."""
        return self.to_returns(self.online(self.features(obs)))

    def merits(self, obs: Tree) -> Tensor:
        """What the greedy action maximises, [B, A]."""
        return self.estimates(obs)

    def preferences(self, obs: Tree, greedy: bool, rng: np.random.Generator) -> np.ndarray:
        """What an action that is not random maximises, [B, A]."""
        return self.merits(obs).cpu().numpy()

    def choose(
        self, obs: Tree, count: int, greedy: bool, rng: np.random.Generator, mask: Tensor | None = None
    ) -> Tree:
        """Packed greedy or ε-greedy actions for `count` packed observations, with ties broken at random."""
        legal = self.choices if mask is None else mask.cpu().numpy()
        scores = np.where(legal, rng.random((count, *self.choices.shape)), -np.inf)
        if (exploits := rng.random(scores.shape[:-1]) >= (0 if greedy else self.epsilon)).any():
            q = np.where(legal, self.preferences(obs, greedy, rng), -np.inf)
            if np.isnan(q).any():
                raise FloatingPointError("the network gives NaN for an action's value")
            scores += exploits[..., None] & (q == q.max(axis=-1, keepdims=True))
        return self.to_action(torch.from_numpy(scores.argmax(axis=-1)))

    def to_action(self, choices: Tensor) -> Tree:
        """Packed actions, from places in the table of action values."""
        return choices

    def greedy(self, obs: Tree, mask: Tensor | None, memory: None) -> tuple[Tree, None]:  # type: ignore
        return self.to_action(masked(self.merits(obs), mask).argmax(dim=-1)), None

    def explore(self, obs: Tree) -> Tree:
        return self.choose(obs, self.config.n_envs, False, self.random.learning, self.legal())

    @property
    def epsilon(self) -> float:
        """The present chance of a random action."""
        return 1.0 if self.steps < self.config.learning_starts else self.now(self.config.epsilon)

    def act(self, obs: Any, greedy: bool = True, *, mask: Any = None) -> Any:
        packed, legal = self.observations.pack([obs], self.device), self.pack_mask(mask, needed=True)
        return self.actions.unpack(self.choose(packed, 1, greedy, self.random.acting, legal))[0]

    def q_values(self, obs: Any, *, mask: Any = None) -> np.ndarray:
        """Each action's value for one observation, in the environment's reward units, [A]. An illegal one's is −inf."""
        q = self.estimates(self.observations.pack([obs], self.device))
        return masked(q, self.pack_mask(mask))[0].cpu().numpy()

    def value(self, obs: Any, *, mask: Any = None) -> float:
        self.pack_mask(mask, needed=True)  # the values of illegal actions have never been learned
        return float(self.q_values(obs, mask=mask).max())

    # Learning

    def next_values(self, features: Tree, mask: Tensor | None) -> Tensor:
        """What the states with these features and legal actions are worth, in the environment's reward units, [B]."""
        next_q = self.target(features)
        if not self.config.double:
            return self.to_returns(masked(next_q, mask).amax(dim=-1))
        return self.to_returns(td.pick(next_q, masked(self.online(features), mask).argmax(dim=-1)))

    @torch.no_grad()
    def targets(self, sample: Sample) -> Tensor:
        """What the online network should say for each step, [B]."""
        next_values = self.next_values(self.features(sample.next_obs), sample.next_mask)
        return self.to_outputs(td.td_target(sample.reward, sample.discount, next_values))

    def loss(self, sample: Sample) -> tuple[Tensor, Tensor]:
        """The loss of each step, and its priority for replay, both [B]."""
        q = td.pick(self.online(self.features(sample.obs)), sample.action)
        errors = checks.shaped("targets", self.targets(sample), q.shape) - q
        return errors.square(), errors.detach().abs()

    def draw(self, replay: Any, size: int) -> Sample:
        """Some steps from a buffer."""
        return (
            replay.sample(size, self.now(self.config.priority_beta))
            if self.config.prioritised
            else replay.sample(size)
        )

    def learn_from(self, sample: Any) -> tuple[dict[str, float], Tensor]:
        """Take one step down the loss. Returns metrics, and each step's new priority [B]."""
        with training_mode(self.online) if self._has_modes else nullcontext():
            losses, priorities = self.loss(sample)
            loss = (sample.weight * checks.shaped("losses", losses, sample.weight.shape)).mean()
            norm = self.descend(self.optimiser, loss)
        return {"loss": loss.item(), "grad_norm": norm, "epsilon": self.epsilon}, priorities

    def learn_from_replay(self) -> dict[str, float]:
        sample = self.draw(self.replay, self.config.batch_size)
        metrics, priorities = self.learn_from(sample)
        if self.config.prioritised:
            self.replay.update_priorities(sample.place, priorities)
        return metrics

    def refresh_target(self, before: int, after: int) -> None:
        """Make the target updates that fall due between two counts of environment steps."""
        interval = self.config.target_update_interval
        if due := after // interval - before // interval:
            move_towards(self.target, self.online, 1 - (1 - self.config.tau) ** due)

    def update(self, batch: Batch) -> dict[str, float]:
        self.refresh_target(self.steps - batch.reward.numel(), self.steps)
        return super().update(batch)
