"""The record of one run of the actor-critic unit test."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from torch import nn

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PASS_MARK = 0.05
_LABELS = {
    "error": "mean |μ − target|",
    "mu": "μ",
    "sigma": "σ",
    "samples": "sampled action",
    "rewards": "reward",
}


@dataclass(frozen=True, repr=False, eq=False)
class Trial:
    """How a unit test went. It is true if the error is under 0.05.

    Attributes:
        target: The target's name.
        error: The mean absolute error of the final μ, on new features.
        history: "loss" and "error" at each update, [updates], and an even selection of each batch's "mu",
            "sigma", "samples" and "rewards", [updates, up to 256].
        network: The trained module.
    """

    target: str
    error: float
    history: dict[str, np.ndarray]
    network: nn.Module

    def __bool__(self) -> bool:
        return self.error < PASS_MARK

    def __repr__(self) -> str:
        return f"{'passed' if self else 'failed'}: {self.target}, with a mean error of {self.error:.3f}"

    def plot(self) -> "list[Axes]":
        """Draw each history. A spread is its median, in bands that hold 50% and 90% of it. Returns the Axes."""
        import matplotlib.pyplot as plt

        figure, axes = plt.subplots(2, 3, figsize=(10, 4.6), sharex=True, layout="constrained")
        for ax, (name, values) in zip(axes.flat, self.history.items(), strict=True):
            updates = np.arange(1, len(values) + 1)
            (line,) = ax.plot(updates, values if values.ndim == 1 else np.median(values, axis=1), linewidth=1)
            for tail in (0.05, 0.25) if values.ndim == 2 else ():
                low, high = np.quantile(values, [tail, 1 - tail], axis=1)
                ax.fill_between(updates, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
            ax.set(xlabel="update" if ax in axes[-1] else "", ylabel=_LABELS.get(name, name))
        figure.suptitle(repr(self))
        return list(axes.flat)

    def write_tensorboard(self, folder: str | os.PathLike[str]) -> None:
        """Write the loss and the error as scalars, and the rest as histograms, under the target's name."""
        from torch.utils.tensorboard import SummaryWriter

        with SummaryWriter(os.path.expanduser(folder)) as writer:
            for name, values in self.history.items():
                add = writer.add_scalar if values.ndim == 1 else writer.add_histogram
                for update, value in enumerate(values, start=1):
                    add(f"{self.target}/{name}", value, update)
