"""Replaying stretches of episodes, for networks with memory."""

from typing import NamedTuple

import torch
from torch import Tensor

from rlbook import checks
from rlbook.experience.replay import ReplayBuffer
from rlbook.spaces.trees import Tree, tree_map


class Inputs(NamedTuple):
    """A network with memory reads these. Each field is [T, B, ...], and padded at the end.

    Attributes:
        obs: Packed.
        last_action: The packed action that led to it.
        follows: Whether there was one. If not, `last_action` means nothing.
    """

    obs: Tree
    last_action: Tree
    follows: Tensor


class Sequences(NamedTuple):
    """These are B windows of up to W steps, each with the up to `burn_in` steps that came just before it.

    Attributes:
        burn: Those earlier steps, [burn_in, B, ...].
        burn_length: How many of them are real, [B]. It is 0 for a window that begins its episode.
        window: [W + 1, B, ...]. Step t of a window leads from row t to row t + 1.
        real: Which steps are not padding, [W, B].
        action: Packed, for the K real steps only, in the order of `real.nonzero()`: [K, ...].
        reward: [K].
        discount: γ, or 0 if the episode terminated, [K].
    """

    burn: Inputs
    burn_length: Tensor
    window: Inputs
    real: Tensor
    action: Tree
    reward: Tensor
    discount: Tensor


class SequenceReplayBuffer(ReplayBuffer):
    """This buffer can also sample sequences. None crosses an episode's end, a `cut`, or the write position."""

    def sample_sequences(self, count: int, burn_in: int, train_window: int) -> Sequences:
        """Draw a step, and a window that holds it at a random place, `count` times.

        A window that would begin before its episode is moved up to the first step, and one that would outlast it is
        shortened. Drawing a window's first step instead would replay the first steps of episodes least.
        """
        checks.count("burn_in", burn_in, least=0)
        draws = self.rng.integers(
            [[self._stored()], [checks.count("train_window", train_window)]], size=(2, count)
        )
        age, offset = torch.from_numpy(draws).to(self.device)
        anchor = self.added - 1 - age  # counted from the first step ever added, so that order is plain
        before = self._steps_before(anchor, burn_in + train_window - 1)
        shift = offset.minimum(before)
        first = anchor - shift * self.n_envs
        burn_length = (before - shift).clamp(max=burn_in)
        length = 1 + self._steps_after(first, train_window - 1)

        window = self._steps(first, length, train_window)
        burn = self._steps(first - burn_length * self.n_envs, burn_length, burn_in)
        real = torch.arange(train_window, device=self.device)[:, None] < length
        columns = self.columns
        indices = window % self.capacity
        then = Inputs(self._read("next_obs", indices), self._read("action", indices), torch.ones_like(real))
        joined = (
            tree_map(lambda *x: torch.cat(x), *pair)
            for pair in zip(self._inputs(window[:1]), then, strict=True)
        )
        steps = indices[real]
        return Sequences(
            self._inputs(burn),
            burn_length,
            Inputs(*joined),
            real,
            self._read("action", steps),
            columns["reward"][steps],
            ~columns["terminated"][steps] * self.gamma,
        )

    def _inputs(self, steps: Tensor) -> Inputs:
        follows = self._leads_on(steps - self.n_envs)
        earlier = (steps - follows * self.n_envs) % self.capacity
        return Inputs(self._read("obs", steps % self.capacity), self._read("action", earlier), follows)

    def _steps(self, first: Tensor, length: Tensor, width: int) -> Tensor:
        """Return each sequence's steps, [width, B]. Padding repeats the last, so that it reads no empty slot."""
        along = torch.arange(width, device=self.device)[:, None].minimum((length - 1).clamp(min=0))
        return first + along * self.n_envs

    def _leads_on(self, step: Tensor) -> Tensor:
        """Return whether each step is stored, and followed in the buffer by the next of its episode."""
        index = step % self.capacity
        stops = self.columns["terminated"][index] | self.columns["truncated"][index]
        return (step >= self.added - len(self)) & (step + self.n_envs < self.added) & ~stops

    def _steps_before(self, step: Tensor, limit: int) -> Tensor:
        back = self.n_envs * torch.arange(1, limit + 1, device=self.device)
        return self._leads_on(step[:, None] - back).cumprod(dim=1).sum(dim=1)

    def _steps_after(self, step: Tensor, limit: int) -> Tensor:
        ahead = self.n_envs * torch.arange(limit, device=self.device)
        return self._leads_on(step[:, None] + ahead).cumprod(dim=1).sum(dim=1)
