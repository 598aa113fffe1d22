"""Tasks that no policy without memory can solve."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rlbook import checks


class Recall(gymnasium.Env):
    """A cue is shown at the first step only, and must be repeated `delay` steps later, which ends the episode.

    An observation is [the cue or 0, 1 if an answer is due]. The cue is −1 or 1, answered by action 0 or 1, and a
    right answer pays 1: chance earns 0.5. If `continuous`, cue and action lie anywhere in [−1, 1], and the answer
    pays −|action − cue|: the best guess earns −0.5. Other steps pay nothing.
    """

    def __init__(self, delay: int = 10, continuous: bool = False) -> None:
        self.delay = checks.count("delay", delay)
        self.continuous = continuous
        self.cue = 0.0
        self.time = 0
        self.observation_space = spaces.Box(-1, 1, (2,), np.float32)
        self.action_space = spaces.Box(-1, 1, (1,), np.float32) if continuous else spaces.Discrete(2)

    def _observe(self) -> np.ndarray:
        return np.array([self.cue if self.time == 0 else 0, self.time == self.delay], np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        cue = self.np_random.uniform(-1, 1)
        self.cue = cue if self.continuous else float(np.sign(cue))
        self.time = 0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        is_due = self.time == self.delay
        answer = float(np.ravel(action)[0])
        score = -abs(answer - self.cue) if self.continuous else float(2 * answer - 1 == self.cue)
        self.time += 1
        return self._observe(), score if is_due else 0.0, is_due, False, {}


def hidden_velocity() -> gymnasium.Env:
    """Pendulum-v1, observed as the cosine and sine of its angle alone."""
    return gymnasium.wrappers.TransformObservation(
        gymnasium.make("Pendulum-v1"), lambda obs: obs[:2], spaces.Box(-1, 1, (2,), np.float32)
    )
