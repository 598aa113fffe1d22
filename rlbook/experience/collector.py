"""Stepping several environments with one policy."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch

from rlbook import checks
from rlbook.experience.environments import EnvSource, Outcome, Start, env_maker, env_seeds
from rlbook.experience.groups import EnvGroup, RemoteEnvGroup
from rlbook.spaces.converter import Converter
from rlbook.spaces.trees import Tree, stack, tree_map

Policy = Callable[[Tree], Any]
MAX_EPISODE_STEPS = 100_000


class Batch(NamedTuple):
    """A batch holds steps, each field [T, N, ...]. Observations and actions are packed: see `Converter`.

    `next_obs` is what the step led to, even if the episode stopped there, and never a reset's observation.
    `extras` holds whatever the policy returned beside its actions.
    """

    obs: Tree
    action: Tree
    reward: torch.Tensor
    next_obs: Tree
    terminated: torch.Tensor
    truncated: torch.Tensor
    extras: dict[str, torch.Tensor]


class Finished(NamedTuple):
    """An episode has stopped, when the collector's count of steps was `step`."""

    total_reward: float
    length: int
    step: int


class Collector:
    """Steps N environments, and resets each when its episode stops.

    A policy takes packed observations [N, ...], and returns packed actions [N, ...], or a pair of those and
    a dict of further tensors [N, ...] to keep. It runs without gradients.

    Args:
        env: An id, a function that makes an environment, or one to copy.
        n_envs: N.
        seed: Seeds the environments.
        device: Where tensors go.
        action_mask: Read which actions are legal. A batch's extras then hold "mask" and "next_mask", [T, N, A].
        env_workers: Above 0, the environments are shared out among this many processes, until `close`.

    Attributes:
        observations: The Converter for observations. `observations.features(obs)` is what a network reads.
        actions: The Converter for actions.
        starting: Which envs' next observation begins an episode, for a policy with memory to clear, [N].
        mask: With `action_mask`, the actions that the policy may choose from now, [N, A].
        finished: Every episode that has stopped, as (total_reward, length, step). The caller may clear it.
        steps: Steps so far, summed over the environments.
    """

    def __init__(
        self,
        env: EnvSource,
        n_envs: int = 1,
        seed: int | None = 0,
        device: torch.device | str = "cpu",
        *,
        action_mask: bool = False,
        env_workers: int = 0,
    ) -> None:
        self.n_envs = checks.count("n_envs", n_envs)
        self.device = device
        self.action_mask = action_mask
        check_env_workers(env_workers, n_envs)
        plan = (env_maker(env), n_envs, action_mask)
        seeds = env_seeds(seed, n_envs)
        self._group = RemoteEnvGroup(*plan, env_workers) if env_workers else EnvGroup(*plan)
        self.finished: list[Finished] = []
        self.steps = 0
        try:
            self.observations = Converter(self._group.spaces[0])
            self.actions = Converter(self._group.spaces[1], is_action=True)
            self._restart(seeds)
        except BaseException:
            self.close()
            raise

    def _restart(self, seeds: list[Any]) -> None:
        self._obs, self.mask = self._pack(self._group.reset(seeds))
        self._totals = [0.0] * self.n_envs
        self._lengths = [0] * self.n_envs

    def _pack(self, results: Sequence[Start | Outcome]) -> tuple[Tree, torch.Tensor | None]:
        obs = self.observations.pack([result.obs for result in results], self.device)
        if not self.action_mask:
            return obs, None
        return obs, torch.from_numpy(np.array([result.mask for result in results])).to(self.device)

    @property
    def is_copyable(self) -> bool:
        """A copy could carry on with the same episodes. A process or a physics engine cannot be copied."""
        if isinstance(self._group, RemoteEnvGroup):
            return False
        return not isinstance(self.envs[0].unwrapped, gymnasium.utils.EzPickle)

    @property
    def envs(self) -> list[gymnasium.Env]:
        if isinstance(self._group, RemoteEnvGroup):
            raise ValueError("with env_workers, the environments are in other processes")
        return self._group.envs

    @property
    def starting(self) -> torch.Tensor:
        return torch.tensor([length == 0 for length in self._lengths], device=self.device)

    def collect(self, policy: Policy, steps: int) -> Batch:
        """Take `steps` steps in each environment, carrying on from the last call: [steps, N, ...]."""
        with torch.no_grad():
            return _join([self._step(policy) for _ in range(checks.count("steps", steps))])

    def episodes(self, policy: Policy, count: int) -> list[Batch]:
        """Play `count` whole episodes, each [T, ...]. Episodes that are under way are abandoned.

        Each environment supplies an equal share. Taking the first to finish would favour short episodes.
        """
        n_envs = self.n_envs
        shares = [len(range(env, checks.count("count", count), n_envs)) for env in range(n_envs)]
        if any(self._lengths):
            self._restart([None] * n_envs)
        rows = []
        spans = [[] for _ in shares]
        with torch.no_grad():
            while any(len(own) < share for own, share in zip(spans, shares, strict=True)):
                if max(self._lengths) >= MAX_EPISODE_STEPS:
                    raise ValueError(
                        f"an episode has lasted {MAX_EPISODE_STEPS:,} steps: give the env a time limit"
                    )
                rows.append(self._step(policy))
                for own, length in zip(spans, self._lengths, strict=True):
                    if length == 0:
                        own.append(slice(own[-1].stop if own else 0, len(rows)))
        batch = _join(rows)
        indices = [(spans[number % n_envs][number // n_envs], number % n_envs) for number in range(count)]
        return [Batch(*(tree_map(itemgetter(index), field) for field in batch)) for index in indices]

    def _step(self, policy: Policy) -> tuple:
        obs = self._obs
        chosen = policy(tree_map(torch.clone, self._obs))
        action, extras = chosen if isinstance(chosen, tuple) else (chosen, {})
        if not isinstance(extras, dict):
            raise ValueError(
                'a policy returns actions, or (actions, dict). Actions of a Tuple are {"0": …, "1": …}'
            )
        action = tree_map(self._own_copy, action)
        extras = tree_map(self._own_copy, extras)
        env_actions = self.actions.unpack(action)
        if len(env_actions) != self.n_envs:
            raise ValueError(f"the policy gave {len(env_actions)} actions for {self.n_envs} environments")
        outcomes, restarts = zip(*self._group.step(env_actions), strict=True)
        _, rewards, terminated, truncated, _ = zip(*outcomes, strict=True)
        next_obs, next_mask = self._pack(outcomes)
        if self.action_mask:
            extras |= {"mask": self.mask, "next_mask": next_mask}
        self._obs = next_obs
        self.mask = next_mask
        if any(restarts):
            self._obs, self.mask = self._pack(
                [new or old for old, new in zip(outcomes, restarts, strict=True)]
            )
        self._count(rewards, restarts)
        return obs, action, rewards, next_obs, terminated, truncated, extras

    def _own_copy(self, values: Any) -> torch.Tensor:
        """A policy may write into the same array at its next step."""
        return torch.asarray(values, device=self.device, copy=True, requires_grad=False)

    def _count(self, rewards: Sequence[float], restarts: Sequence[Start | None]) -> None:
        self.steps += self.n_envs
        for number, reward in enumerate(rewards):
            self._totals[number] += reward
            self._lengths[number] += 1
            if restarts[number]:
                self.finished.append(Finished(self._totals[number], self._lengths[number], self.steps))
                self._totals[number] = 0.0
                self._lengths[number] = 0

    def close(self) -> None:
        """Close the environments, and end any processes."""
        self._group.close()


def check_env_workers(env_workers: int, n_envs: int) -> None:
    if checks.count("env_workers", env_workers, least=0) > n_envs:
        raise ValueError(f"env_workers={env_workers} needs an env for each process, but n_envs is {n_envs}")


def _join(rows: list[tuple]) -> Batch:
    obs, action, rewards, next_obs, terminated, truncated, extras = zip(*rows, strict=True)
    device = next(iter(obs[0].values())).device if isinstance(obs[0], dict) else obs[0].device
    return Batch(
        obs=stack(obs),
        action=stack(action),
        reward=torch.from_numpy(np.array(rewards, np.float32)).to(device),
        next_obs=stack(next_obs),
        terminated=torch.from_numpy(np.array(terminated)).to(device),
        truncated=torch.from_numpy(np.array(truncated)).to(device),
        extras=stack(extras),
    )
