"""The smallest environments that can expose a fault in an agent. Each asks one thing more than the last."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

# From a state and an action, 0 or 1, to (next state, reward, terminated, truncated).
Rule = Callable[[int, int], tuple[int, float, bool, bool]]

# Some episodes outlast a probe's time limit, or an agent with memory could never learn what lies beyond it.
CUT_CHANCE = 0.75


@dataclass(frozen=True)
class Probe:
    """A tiny problem with an exact answer.

    Attributes:
        name: What it demands.
        suspect: Where to look if an agent fails it, having passed those before.
        n_states: States are observed one-hot.
        starts: The states that an episode may begin in.
        rule: The dynamics.
        values: Each state's value for a given γ, if values are what is tested.
        actions: Each state's best action, if actions are.
    """

    name: str
    suspect: str
    n_states: int
    starts: tuple[int, ...]
    rule: Rule
    values: Callable[[float], list[float]] | None = None
    actions: tuple[int, ...] | None = None

    def lead_up(self, state: int) -> list[int]:
        """The states that an episode passes through before it comes to this one."""
        path = [state if state in self.starts else self.starts[0]]
        while path[-1] != state and len(path) < self.n_states:
            path.append(self.rule(path[-1], 0)[0])
        return path[:-1]


PROBES = (
    Probe(
        "a constant value",
        "the value loss, the optimiser, or bootstrapping past the end of an episode",
        1,
        (0,),
        lambda state, action: (0, 1.0, True, False),
        values=lambda gamma: [1.0],
    ),
    Probe(
        "dependence on the observation",
        "the path from observation to value, or a [B] tensor broadcast against a [B, 1]",
        2,
        (0, 1),
        lambda state, action: (1 - state, 2.0 * state - 1, True, False),
        values=lambda gamma: [-1.0, 1.0],
    ),
    Probe(
        "discounting",
        "the target: its discount, which observation it bootstraps from, or a target network that never updates",
        10,
        (0,),
        lambda state, action: (min(state + 1, 9), float(state == 9), state == 9, False),
        values=lambda gamma: [gamma ** (9 - state) for state in range(10)],
    ),
    Probe(
        "choice of action",
        "the choice of action, exploration, or the sign of the policy's loss",
        1,
        (0,),
        lambda state, action: (0, 2.0 * action - 1, True, False),
        actions=(1,),
    ),
    Probe(
        "choice by observation",
        "how actions are paired with observations in a batch, or a policy that ignores its input",
        2,
        (0, 1),
        lambda state, action: (state, 1.0 if action != state else -1.0, True, False),
        actions=(1, 0),
    ),
    # State 0 is usually cut off on reaching state 1, so only bootstrapping from there can give it its full value.
    # State 2 makes bootstrapping from the next episode's first state give a different one.
    Probe(
        "a time limit",
        "truncation treated as termination, or the observation after a reset stored as the next one",
        3,
        (0, 1, 2),
        lambda state, action: (1, (0.0, 1.0, -1.0)[state], state > 0, state == 0),
        values=lambda gamma: [gamma, 1.0, -1.0],
    ),
)


class ProbeEnv(gymnasium.Env):
    """A Probe as an environment. If `continuous`, an action is a number in [−1, 1], and above 0 means 1."""

    def __init__(self, probe: Probe, continuous: bool = False) -> None:
        self.probe = probe
        self.state = 0
        self.observation_space = spaces.Box(0, 1, (probe.n_states,), np.float32)
        self.action_space = spaces.Box(-1, 1, (1,), np.float32) if continuous else spaces.Discrete(2)

    def observe(self, state: int) -> np.ndarray:
        """What the agent sees in a state."""
        return np.eye(self.probe.n_states, dtype=np.float32)[state]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.state = self.probe.starts[self.np_random.integers(len(self.probe.starts))]
        return self.observe(self.state), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.state, reward, terminated, at_limit = self.probe.rule(self.state, int(np.ravel(action)[0] > 0))
        truncated = at_limit and self.np_random.random() < CUT_CHANCE
        return self.observe(self.state), float(reward), bool(terminated), bool(truncated), {}
