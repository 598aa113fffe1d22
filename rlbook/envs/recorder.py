"""Keeping what a learner experienced, to replay it through another implementation."""

from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium


class Step(NamedTuple):
    """One transition. An episode whose last step is not `terminated` was cut short."""

    state: Any
    action: Any
    reward: float
    next_state: Any
    terminated: bool


class Recorder(gymnasium.Wrapper):
    """Keeps every step taken in an environment.

    Attributes:
        episodes: A list of Steps for each call of `reset`.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.episodes: list[list[Step]] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        state, info = self.env.reset(seed=seed, options=options)
        self._state = deepcopy(state)  # some environments reuse one array for every observation
        self.episodes.append([])
        return state, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        result = self.env.step(action)
        state = self._state
        self._state = deepcopy(result[0])
        self.episodes[-1].append(Step(state, action, float(result[1]), self._state, result[2]))
        return result
