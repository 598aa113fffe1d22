"""DI-engine's losses for QR-DQN, IQN and FQF, which differ in their levels and in the order of their axes."""

from numbers import Integral

import torch
from torch import Tensor

from rlbook.td.di_engine.data import fqf_nstep_td_data, iqn_nstep_td_data, qrdqn_nstep_td_data
from rlbook.td.di_engine.inputs import nstep_target, weighted_mean
from rlbook.td.inputs import check_shape, constant
from rlbook.td.quantile import quantile_huber
from rlbook.td.targets import pick_vector


def qrdqn_nstep_td_error(
    data: qrdqn_nstep_td_data, gamma: float, nstep: int = 1, value_gamma: Tensor | float | None = None
) -> tuple[Tensor, Tensor]:
    """QR-DQN, with fixed levels and κ = 1: the loss, [], and each sample's, [B] (Dabney et al. 2018)."""
    q, next_n_q, *_, tau, _ = data
    check_shape("q", q, ["B", "A", "N"])
    batch, actions, size = q.shape
    check_shape("next_n_q", next_n_q, [batch, actions, "N′"])
    if isinstance(tau, Integral):
        if tau != size:
            raise ValueError(f"tau must be {size} for q of shape {list(q.shape)}, but is {tau}")
        # The middles of N slices of equal probability.
        levels = (torch.arange(size, dtype=q.dtype, device=q.device) + 0.5) / size
    else:
        levels = constant("tau", tau, q, [batch, size, 1], [size]).reshape(-1, size).expand(batch, size)
    return _quantile_td_error(q, next_n_q, levels, data, gamma, nstep, 1.0, value_gamma)


def iqn_nstep_td_error(
    data: iqn_nstep_td_data,
    gamma: float,
    nstep: int = 1,
    kappa: float = 1.0,
    value_gamma: Tensor | float | None = None,
) -> tuple[Tensor, Tensor]:
    """IQN, with sampled levels: the loss, [], and each sample's, [B] (Dabney et al. 2018)."""
    q, next_n_q, *_, replay_quantiles, _ = data
    check_shape("q", q, ["N", "B", "A"])
    size, batch, actions = q.shape
    check_shape("next_n_q", next_n_q, ["N′", batch, actions])
    check_shape("replay_quantiles", replay_quantiles, [size, batch, 1], [size * batch, 1])
    levels = replay_quantiles.reshape(size, batch).T
    q = q.movedim(0, -1)
    next_n_q = next_n_q.movedim(0, -1)
    return _quantile_td_error(q, next_n_q, levels, data, gamma, nstep, kappa, value_gamma)


def fqf_nstep_td_error(
    data: fqf_nstep_td_data,
    gamma: float,
    nstep: int = 1,
    kappa: float = 1.0,
    value_gamma: Tensor | float | None = None,
) -> tuple[Tensor, Tensor]:
    """FQF, with learned levels: the loss, [], and each sample's, [B] (Yang et al. 2019).

    The network that proposes the levels needs `fraction_loss`; this one does not train it.
    """
    q, next_n_q, *_, levels, _ = data
    check_shape("q", q, ["B", "N", "A"])
    batch, size, actions = q.shape
    check_shape("next_n_q", next_n_q, [batch, "N′", actions])
    check_shape("quantiles_hats", levels, [batch, size])
    q = q.movedim(1, -1)
    next_n_q = next_n_q.movedim(1, -1)
    return _quantile_td_error(q, next_n_q, levels, data, gamma, nstep, kappa, value_gamma)


def _quantile_td_error(
    q: Tensor,
    next_n_q: Tensor,
    levels: Tensor,
    data: qrdqn_nstep_td_data | iqn_nstep_td_data | fqf_nstep_td_data,
    gamma: float,
    nstep: int,
    kappa: float,
    value_gamma: Tensor | float | None,
) -> tuple[Tensor, Tensor]:
    """The shared loss, once the tables are [B, A, N] and [B, A, N′]. `data` gives the other fields."""
    _, _, action, next_n_action, reward, done, _, weight = data
    check_shape("next_n_action", next_n_action, [len(q)])
    targets = nstep_target(pick_vector(next_n_q, next_n_action), reward, done, gamma, nstep, value_gamma)
    errors = quantile_huber(pick_vector(q, action), targets, levels, kappa)
    return weighted_mean(errors, weight), errors
