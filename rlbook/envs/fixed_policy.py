"""Turning any agent into an evaluator of one policy."""

from collections.abc import Callable
from typing import Any

import gymnasium
from gymnasium.spaces import Discrete


class FixedPolicy(gymnasium.Wrapper):
    """An environment with one action, which means "follow `policy`". An agent in it learns that policy's returns.

    Args:
        env: Any environment.
        policy: A function from an observation to an action of `env`.
    """

    def __init__(self, env: gymnasium.Env, policy: Callable[[Any], Any]) -> None:
        if not callable(policy):
            raise TypeError(
                "policy must be a function of an observation: for a table, pass lambda s: table[s]"
            )
        super().__init__(env)
        self.policy = policy
        self.action_space = Discrete(1)
        self._obs = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self._obs, info = self.env.reset(seed=seed, options=options)
        return self._obs, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        result = self.env.step(self.policy(self._obs))
        self._obs = result[0]
        return result
