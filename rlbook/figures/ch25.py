"""Figures of chapter 25."""

from collections.abc import Callable, Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import torch
from torch import Tensor

from rlbook.figures.diagram import GREEN, GREY, ORANGE, Sheet
from rlbook.figures.panels import dots, faint_runs
from rlbook.plot import learning_curves


def tangents(worth: Callable[[np.ndarray], np.ndarray], thetas: np.ndarray, slopes: np.ndarray) -> None:
    """The return against the policy's weight, with a short line of each given slope."""
    _, ax = plt.subplots(figsize=(6.5, 3.4))
    everywhere = np.linspace(thetas[0] - 0.1, thetas[-1] + 0.1, 200)
    ax.plot(everywhere, worth(everywhere), linewidth=1, label="the exact return")
    reach = np.array([[-0.08], [0.08]])
    lines = ax.plot(thetas + reach, worth(thetas) + slopes * reach, color="C1", linewidth=3)
    lines[0].set_label("the deterministic policy gradient")
    ax.set(xlabel="the policy's weight θ", ylabel="return from s = 1")
    ax.legend(loc="lower center")


def flow() -> None:
    """The paths of DDPG's two losses."""
    sheet = Sheet(8.4, 3.3)
    size = (1.25, 0.6)
    sheet.text((0.1, 3.05), "The critic's loss", ha="left", weight="bold")
    target = [
        sheet.state((0.4, 2.3), "$S'$", radius=0.22),
        sheet.box((1.6, 2.3), size, "target\nactor", GREY),
        sheet.box((3.5, 2.3), size, "target\ncritic", GREY),
        sheet.box((5.3, 2.3), (1.2, 0.6), "$(y - Q)^2$", GREEN),
    ]
    critic = sheet.box((7, 2.3), (1, 0.6), "critic", ORANGE)
    sheet.path(target)
    sheet.path([sheet.state((8.05, 2.3), "$S, A$", radius=0.27), critic, target[-1]])
    sheet.text((2.55, 2.48), r"$\mu^-\!(S')$")
    sheet.text((4.4, 2.48), "$y$")
    sheet.arrow((5.5, 2), (6.9, 2), ORANGE, bend=0.4, linewidth=2)

    sheet.text((0.1, 1.45), "The actor's loss", ha="left", weight="bold")
    climb = [
        sheet.state((0.4, 0.85), "$S$", radius=0.22),
        sheet.box((1.6, 0.85), size, "actor", ORANGE),
        sheet.box((3.5, 0.85), size, "critic"),
        sheet.box((5.3, 0.85), (1.2, 0.6), "$-Q$", GREEN),
    ]
    sheet.path(climb)
    sheet.text((2.55, 1.03), r"$\mu(S)$")
    for right, left in [(5.2, 3.6), (3.4, 1.7)]:
        sheet.arrow((right, 0.55), (left, 0.55), ORANGE, bend=-0.3, linewidth=2)
    sheet.text((2.55, 0.14), "which way the action should move", ORANGE)
    sheet.text((7.25, 0.85), "Each critic is also\ngiven the state.", GREY)


@torch.no_grad()
def training(returns: Sequence[float], actor: Callable[[Tensor], Tensor]) -> None:
    """A run's episodes on the pendulum, beside its torque at each angle and angular velocity."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.3))
    left.plot(np.arange(1, len(returns) + 1), returns, ".-")
    left.set(xlabel="episode", ylabel="return")
    angle, spin = torch.meshgrid(
        torch.linspace(-np.pi, np.pi, 151), torch.linspace(-8, 8, 121), indexing="xy"
    )
    torque = 2 * actor(torch.stack([angle.cos(), angle.sin(), spin / 4], dim=-1))[..., 0]
    figure.colorbar(right.pcolormesh(angle, spin, torque, cmap="RdBu", vmin=-2, vmax=2), label="torque")
    right.set(xlabel="angle, in radians", ylabel="angular velocity")


def beliefs(steps: np.ndarray, believed: np.ndarray, earned: np.ndarray) -> None:
    """The critics' values and the true ones, each [audits, runs]."""
    _, ax = plt.subplots(figsize=(6.5, 3.4))
    curves = {"the critic believes": believed.T, "the actor earns": earned.T}
    learning_curves(curves, ax, x=steps, xlabel="time step", ylabel="value of the start")
    top = ax.get_ylim()[1]
    ax.axhspan(0, top, color="0.92", zorder=0)
    ax.annotate("impossible", (0.02, 0.92), xycoords="axes fraction", color="0.3")
    ax.set_ylim(top=top)
    ax.legend(loc="center left")


def smoothing(actions: Tensor, truth: Tensor, critic: Tensor, smoothed: Tensor) -> None:
    """Three values of each action."""
    _, ax = plt.subplots(figsize=(6.5, 3.3))
    ax.plot(actions, critic, label="the critic")
    ax.plot(actions, smoothed, label="the critic, smoothed")
    ax.plot(actions, truth, "k:", label="the truth")
    ax.set(xlabel="action", ylabel="value")
    ax.legend(loc="lower right")


def ablation(excess: Mapping[str, np.ndarray], earned: Mapping[str, np.ndarray], untrained: float) -> None:
    """Each variant's overestimates and true values, both [runs]."""
    _, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3), sharey=True)
    dots(excess, left)
    dots(earned, right)
    left.axvline(0, color="0.3", linestyle=":")
    right.axvline(untrained, color="0.3", linestyle=":")
    left.set_xlabel("how far the critic is too high")
    right.set_xlabel("what the actor earns")


def race(tasks: Mapping[str, Mapping[str, np.ndarray]], every: int) -> None:
    """A panel for each task, with each method's curves [runs, points], whose points are `every` time steps apart."""
    _, axes = plt.subplots(1, len(tasks), figsize=(9.5, 3.4))
    for ax, (task, curves) in zip(axes, tasks.items(), strict=True):
        steps = every * np.arange(1, curves["TD3"].shape[1] + 1)
        faint_runs(curves, steps, "time step", "return", ax)
        ax.set_title(task)
        ax.legend(loc="upper left")
