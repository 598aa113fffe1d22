"""Keeping an agent's random numbers apart from everyone else's."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from rlbook import checks


class Randomness:
    """Holds an agent's random generators.

    Attributes:
        learning: For exploring, sampling replay and seeding environments.
        acting: For `act`, so that using the agent never changes how it learns.
    """

    def __init__(self, seed: int | None, device: torch.device) -> None:
        self.learning = np.random.default_rng(0)
        self.acting = np.random.default_rng(0)
        self._gpus = [device] if device.type == "cuda" else []
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Start every generator again. They stay the same objects, as replay and the source hold `learning`."""
        root = np.random.default_rng(None if seed is None else checks.count("seed", seed, least=0))
        learning, acting = root.spawn(2)
        self.learning.bit_generator.state = learning.bit_generator.state
        self.acting.bit_generator.state = acting.bit_generator.state
        self._torch = torch.Generator().manual_seed(int(root.integers(2**63))).get_state()

    @contextmanager
    def own_torch_state(self) -> Iterator[None]:
        """Inside, torch's global generator is the agent's own, as layers need for weights and dropout."""
        with torch.random.fork_rng(self._gpus):
            torch.set_rng_state(self._torch)
            self._seed_gpus()
            try:
                yield
            finally:
                self._torch = torch.get_rng_state()

    @contextmanager
    def acting_torch_state(self) -> Iterator[None]:
        """Inside, torch's generators are seeded from `acting`."""
        with torch.random.fork_rng(self._gpus):
            torch.default_generator.manual_seed(int(self.acting.integers(2**63)))
            self._seed_gpus()
            yield

    def _seed_gpus(self) -> None:
        for gpu in self._gpus:  # from the CPU's stream, so that checkpoints need no GPU state
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(int(torch.randint(2**62, ())))

    def state_dict(self) -> dict[str, Any]:
        numpy = {"learning": self.learning.bit_generator.state, "acting": self.acting.bit_generator.state}
        return {**numpy, "torch": self._torch}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.learning.bit_generator.state = state["learning"]
        self.acting.bit_generator.state = state["acting"]
        self._torch = state["torch"]
