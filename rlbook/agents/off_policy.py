"""What DQN and SAC share: filling a replay buffer, when to learn from it, and target networks."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from gridworld.interop import finite_reward
from rlbook import checks
from rlbook.agents.base import Agent
from rlbook.agents.config import Config, setting, whole
from rlbook.experience import Batch, ReplayBuffer
from rlbook.experience.masks import checked_mask
from rlbook.experience.trees import Tree, equal, stack
from rlbook.training.history import average


@dataclass(frozen=True)
class OffPolicyConfig(Config):
    """The settings that agents with replay share."""

    buffer_size: int = setting(100_000, checks.count, "how many steps replay keeps")
    learning_starts: int = setting(500, whole, "steps of random play before the first update")
    batch_size: int = setting(64, checks.count, "steps replayed in each update")
    train_freq: int = setting(4, checks.count, "steps of each environment in a round")
    gradient_steps: int = setting(1, checks.count, "updates after each round")


@torch.no_grad()
def move_towards(target: nn.Module, source: nn.Module, fraction: float) -> None:
    """Move a target network's weights some of the way to its source's."""
    torch._foreach_lerp_(list(target.parameters()), list(source.parameters()), fraction)
    if buffers := list(target.buffers()):
        torch._foreach_copy_(buffers, list(source.buffers()))


class OffPolicyAgent(Agent):
    """An agent that stores every step, and learns from samples of them."""

    config: Any
    replay: Any
    _episode = (0.0, 0)  # the total reward and length so far, for `observe`
    _last_seen: Tree | None = None

    def new_replay(self, kind: type[ReplayBuffer] = ReplayBuffer, **options: Any) -> Any:
        """An empty buffer that samples with the agent's own generator."""
        config = self.config
        usual = {"capacity": config.buffer_size, "n_envs": config.n_envs, "gamma": config.gamma}
        usual["action_mask"] = config.action_mask
        spaces = {"observation_space": self.observation_space, "action_space": self.action_space}
        replay = kind(**spaces, **usual | options, device=self.device)
        replay.rng = self.random.learning
        return replay

    def learn_from_replay(self) -> dict[str, float]:
        """Make one update. Returns metrics."""
        raise NotImplementedError

    @property
    def round_length(self) -> int:
        return self.config.train_freq

    @property
    def is_ready(self) -> bool:
        """Whether updates may begin. After loading a checkpoint without its replay, the buffer must fill again."""
        config = self.config
        needed = max(1, min(config.learning_starts, config.buffer_size))
        return self.steps >= config.learning_starts and len(self.replay) >= needed

    def is_due(self, batch: Batch) -> bool:
        """Whether updates should follow this batch, which may be one step of a round."""
        before, period = self.steps - batch.reward.numel(), self.config.train_freq * self.config.n_envs
        return self.is_ready and self.steps // period > before // period

    def update(self, batch: Batch) -> dict[str, float]:
        self.replay.add(batch)
        if not self.is_due(batch):
            return {}
        return average([self.learn_from_replay() for _ in range(self.config.gradient_steps)])

    def abandon_episodes(self) -> None:
        self.replay.cut()
        self._episode = (0.0, 0)

    def as_batch(
        self, obs: Any, action: Any, reward: float, next_obs: Any, terminated: bool, truncated: bool
    ) -> Batch:
        """One step in the environment's own units, checked and packed: [1, 1, ...]."""
        if self.config.n_envs != 1:
            raise ValueError(f"one step at a time needs n_envs=1, not {self.config.n_envs}")
        obs, next_obs = (stack([self.observations.pack([x])]) for x in (obs, next_obs))
        paid, ended, cut = (
            torch.tensor([[x]]) for x in (finite_reward(reward), bool(terminated), bool(truncated))
        )
        return Batch(obs, stack([self.actions.pack([action])]), paid, next_obs, ended, cut, {})

    def observe(
        self,
        obs: Any,
        action: Any,
        reward: float,
        next_obs: Any,
        terminated: bool,
        truncated: bool,
        *,
        mask: Any = None,
        next_mask: Any = None,
    ) -> None:
        """Learn from one step of a loop of your own. An `obs` that is not the last `next_obs` starts an episode.

        With `action_mask`, give the masks of both observations. A terminal one needs none.
        """
        batch = self.as_batch(obs, action, reward, next_obs, terminated, truncated)
        if self.config.action_mask != (mask is not None):
            raise ValueError("observe takes mask= and next_mask= just when the agent has action_mask=True")
        if mask is not None:
            for name, given in {"mask": mask, "next_mask": mask if terminated else next_mask}.items():
                batch.extras[name] = torch.from_numpy(checked_mask(given, self.action_space))[None, None]
        if self._collector is not None or self._last_seen is None or not equal(batch.obs, self._last_seen):
            self.close()
            self.abandon_episodes()
        self._last_seen = batch.next_obs
        self.steps += 1
        self._episode = (self._episode[0] + finite_reward(reward), self._episode[1] + 1)
        if terminated or truncated:
            self.history.add_episode(*self._episode, self.steps)
            self._episode = (0.0, 0)
        with self.random.own_torch_state():
            self.history.add_metrics(self.update(batch), self.steps)
