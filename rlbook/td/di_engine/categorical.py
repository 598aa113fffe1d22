"""DI-engine's losses for a return distribution held as probabilities on fixed atoms."""

import torch
from torch import Tensor

from rlbook import checks
from rlbook.td.categorical import project_distribution
from rlbook.td.di_engine.data import dist_1step_td_data, dist_nstep_td_data
from rlbook.td.di_engine.inputs import nstep_target, one_step_target, weighted_mean
from rlbook.td.inputs import check_shape
from rlbook.td.targets import pick_vector


def dist_1step_td_error(
    data: dist_1step_td_data, gamma: float, v_min: float, v_max: float, n_atom: int
) -> Tensor:
    """The cross-entropy of dist[a] against the projected distribution of r + γZ, with Z ~ next_dist[a′], [].

    There are `n_atom` atoms, evenly spaced from `v_min` to `v_max`. Give probabilities, not logits.
    """
    dist, next_dist, act, next_act, reward, done, weight = data
    atoms = _atoms(dist, v_min, v_max, n_atom)
    check_shape("next_dist", next_dist, dist.shape)
    check_shape("act", act, dist.shape[:-2])
    check_shape("next_act", next_act, dist.shape[:-2])
    predicted = pick_vector(dist, act)
    future = pick_vector(next_dist.detach(), next_act)
    moved = one_step_target(atoms.expand_as(future), reward, done, gamma)
    return weighted_mean(_cross_entropy(project_distribution(future, moved, atoms), predicted), weight)


def dist_nstep_td_error(
    data: dist_nstep_td_data,
    gamma: float,
    v_min: float,
    v_max: float,
    n_atom: int,
    nstep: int = 1,
    value_gamma: Tensor | float | None = None,
) -> tuple[Tensor, Tensor]:
    """`dist_1step_td_error` over n steps: the loss, [], and each sample's, [B], or [B·G] for G agents."""
    dist, next_n_dist, act, next_n_act, reward, done, weight = data
    atoms = _atoms(dist, v_min, v_max, n_atom)
    check_shape("next_n_dist", next_n_dist, dist.shape)
    check_shape("act", act, dist.shape[:-2])
    check_shape("next_n_act", next_n_act, dist.shape[:-2])
    predicted = pick_vector(dist, act)
    future = pick_vector(next_n_dist.detach(), next_n_act)
    moved = nstep_target(atoms.expand_as(future), reward, done, gamma, nstep, value_gamma)
    errors = _cross_entropy(project_distribution(future, moved, atoms), predicted)
    return weighted_mean(errors, weight), errors.flatten()


def _atoms(dist: Tensor, v_min: float, v_max: float, n_atom: int) -> Tensor:
    """The returns that `dist` gives probabilities for, [N]."""
    n_atom = checks.count("n_atom", n_atom, least=2)
    check_shape("dist", dist, ["B", "A", n_atom], ["B", "G", "A", n_atom])
    if not v_min < v_max:
        raise ValueError(f"v_min must be below v_max, but they are {v_min} and {v_max}")
    return torch.linspace(v_min, v_max, n_atom, dtype=dist.dtype, device=dist.device)


def _cross_entropy(target: Tensor, predicted: Tensor) -> Tensor:
    """−Σᵢ targetᵢ log predictedᵢ, with 0 log 0 = 0: [..., N] to [...]."""
    # Replace the argument of the log, not its result, or the gradient would still be 0 / 0.
    return -(target * torch.where(target == 0, 1, predicted).log()).sum(-1)
