"""Running statistics that bring observations and rewards to a size that networks learn from easily."""

import torch
from torch import Tensor, nn

from rlbook.distributed.ranks import ALONE, Ranks
from rlbook.spaces.trees import Tree, named

CLIP = 10.0  # standard deviations: something that has never varied before would otherwise be enormous


class Moments(nn.Module):
    """Keeps the mean and variance of all the rows [..., *shape] given to `update`. Calling it standardises rows."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(shape, dtype=torch.float64))
        self.register_buffer("variance", torch.ones(shape, dtype=torch.float64))

    def update(self, rows: Tensor, ranks: Ranks = ALONE) -> None:
        """Take in some rows, and as many from each other rank."""
        rows = rows.detach().double().reshape(-1, *self.mean.shape)
        own_mean = rows.mean(dim=0)
        mean = ranks.mean(own_mean)
        # The variance of groups together is the mean of their variances, plus the variance of their means.
        variance = ranks.mean(rows.var(dim=0, correction=0) + (own_mean - mean).square())
        self.count += len(rows) * ranks.count
        share = len(rows) * ranks.count / self.count
        shift = mean - self.mean
        self.variance.lerp_(variance, share).add_(share * (1 - share) * shift.square())
        self.mean += share * shift

    def forward(self, rows: Tensor) -> Tensor:
        return ((rows - self.mean) / (self.variance + 1e-8).sqrt()).clamp(-CLIP, CLIP).float()


class ObservationNormaliser(nn.Module):
    """Standardises the float parts of packed observations like `example` [N, ...], and leaves choices and pixels."""

    def __init__(self, example: Tree) -> None:
        super().__init__()
        floats = {name: part for name, part in named(example).items() if part.is_floating_point()}
        self.names = list(floats)
        self.moments = nn.ModuleList(Moments(part.shape[1:]) for part in floats.values())

    def update(self, obs: Tree, ranks: Ranks = ALONE) -> None:
        for name, moments in zip(self.names, self.moments, strict=True):
            moments.update(named(obs)[name], ranks)  # type: ignore

    def forward(self, obs: Tree) -> Tree:
        parts = dict(named(obs))
        for name, moments in zip(self.names, self.moments, strict=True):
            parts[name] = moments(parts[name])
        return parts if isinstance(obs, dict) else parts[""]


class ReturnScale(nn.Module):
    """Keeps the typical size of a discounted sum of rewards, to divide rewards by.

    It is a root mean square. A standard deviation would be 0 wherever every episode is paid the same.
    """

    def __init__(self, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma
        self.moments = Moments()
        self.forget()

    def forget(self) -> None:
        """The next rewards begin new episodes."""
        self._sums = 0.0

    def update(self, reward: Tensor, stopped: Tensor, ranks: Ranks = ALONE) -> None:
        """Take in a rollout's rewards, and where its episodes stopped, both [T, N]."""
        sums = []
        for step_reward, continues in zip(reward.double(), ~stopped, strict=True):
            sums.append(self.gamma * self._sums + step_reward)
            self._sums = sums[-1] * continues
        self.moments.update(torch.stack(sums), ranks)

    def size(self) -> float:
        """Return the size, which is 1 until a reward has been seen."""
        return (self.moments.variance + self.moments.mean.square()).sqrt().item() or 1.0
