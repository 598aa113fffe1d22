"""A duel against a scripted opponent, for a bot that learns while it plays."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rlbook import checks

TICKS = 4  # in an exchange
# From the height of an opponent's wind-up, to the height of its strike.
OPPONENTS = {"honest": lambda height: height, "feinting": lambda height: -height, "low": lambda height: -0.8}


class Duel(gymnasium.Env):
    """A match of several exchanges. In each, the opponent winds up at some height, and strikes three ticks later.

    An observation is [the wind-up's height in −1 to 1, shown for one tick; 1 on the tick of the strike]. The action
    is the height of the agent's guard, and a strike pays `0.5 − |guard − strike|`. A match of 8 is worth at most 4.

    Args:
        opponent: "honest" strikes where it wound up, "feinting" at the opposite height, and "low" always at −0.8.
        exchanges: How many a match lasts.
    """

    def __init__(self, opponent: str = "honest", exchanges: int = 8) -> None:
        self.opponent = checks.choice("opponent", opponent, tuple(OPPONENTS))
        self.length = TICKS * checks.count("exchanges", exchanges)
        self.tick = 0
        self.height = 0.0
        self.observation_space = spaces.Box(-1, 1, (2,), np.float32)
        self.action_space = spaces.Box(-1, 1, (1,), np.float32)

    def _observe(self) -> np.ndarray:
        if (phase := self.tick % TICKS) == 0:
            self.height = self.np_random.uniform(-1, 1)
        return np.array([self.height if phase == 0 else 0, phase == TICKS - 1], np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.tick = 0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.tick += 1
        miss = abs(float(np.ravel(action)[0]) - OPPONENTS[self.opponent](self.height))
        reward = 0.5 - miss if self.tick % TICKS == 0 else 0.0
        # The clock is hidden from the agent, so the end of a match is a time limit and not a state.
        return self._observe(), reward, False, self.tick >= self.length, {}
