"""Stepping a Gymnasium environment itself, for a learner whose loop runs as plain Python."""

import math
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from gridworld.interop import finite_reward
from rlbook.tabular.simulator import EPISODE, Log, record


def space_sizes(space: gymnasium.Space) -> list[tuple[int, int]]:
    """The (first value, number of values) of each whole number in an observation."""
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    if isinstance(space, spaces.Tuple):
        return [size for part in space for size in space_sizes(part)]
    raise ValueError(
        f"a table needs Discrete, MultiDiscrete or Tuple states, but this environment has {space}"
    )


def _whole_numbers(observation: Any) -> list[int]:
    if isinstance(observation, tuple):
        return [number for part in observation for number in _whole_numbers(part)]
    return [observation] if isinstance(observation, int) else np.ravel(observation).astype(int).tolist()


def table_shape(env: Any, numbered: bool) -> tuple[int, int]:
    """(S, A) for a live environment. If its states are not `numbered`, they all count as one."""
    if not isinstance(env.action_space, spaces.Discrete):
        raise ValueError(f"this method needs Discrete actions, but the environment has {env.action_space}")
    sizes = space_sizes(env.observation_space) if numbered else []
    return math.prod(size for _, size in sizes), int(env.action_space.n)


class Live:
    """One run's use of an environment. States are numbered in row-major order, or left as float arrays."""

    def __init__(self, env: Any, numbered: bool, rng: np.random.Generator, log: Log) -> None:
        self.env, self.log = env, log
        self.sizes = space_sizes(env.observation_space) if numbered else None
        self.seed: int | None = int(rng.integers(2**63)) % 2**31  # some envs refuse a longer one
        self.row = 0  # of log.visits

    def _state(self, observation: Any) -> Any:
        if self.sizes is None:
            if not np.isfinite(point := np.array(observation, float).ravel()).all():
                raise ValueError(f"the environment gave the observation {observation!r}")
            return point
        self.row = 0
        for value, (first, size) in zip(_whole_numbers(observation), self.sizes, strict=True):
            if not 0 <= value - first < size:
                raise ValueError(f"the observation {observation!r} is not in {self.env.observation_space}")
            self.row = self.row * size + value - first
        return self.row

    def reset(self) -> Any:
        self.log.now[EPISODE] += 1
        observation, _ = self.env.reset(seed=self.seed)
        self.seed = None  # later episodes carry on from the first one's stream
        return self._state(observation)

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        observation, reward, terminated, truncated, _ = self.env.step(
            int(self.env.action_space.start + action)
        )
        try:
            reward = finite_reward(reward)
        except FloatingPointError as error:
            raise ValueError(f"{error} in episode {self.log.now[EPISODE]}") from None
        record(self.log, self.row, action, reward)
        return self._state(observation), reward, bool(terminated), bool(truncated)
