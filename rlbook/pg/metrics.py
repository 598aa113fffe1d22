"""How far a policy has moved, and how good its critic is. Each gives a tensor of one number, with no gradient."""

import torch
from torch import Tensor

from rlbook import checks


def _log_ratio(log_prob: Tensor, old_log_prob: Tensor) -> Tensor:
    return (log_prob - checks.shaped("old_log_prob", old_log_prob, log_prob.shape)).detach()


def approx_kl(log_prob: Tensor, old_log_prob: Tensor) -> Tensor:
    """Estimate KL(old ‖ new) as the mean of ρ − 1 − log ρ over actions that the old policy drew, [...]."""
    log_ratio = _log_ratio(log_prob, old_log_prob)
    return (log_ratio.expm1() - log_ratio).mean()


def clip_fraction(log_prob: Tensor, old_log_prob: Tensor, clip_range: float) -> Tensor:
    """Return the share of probability ratios that lie outside 1 ± `clip_range`. Both are [...]."""
    return (_log_ratio(log_prob, old_log_prob).expm1().abs() > clip_range).float().mean()


def explained_variance(value: Tensor, target: Tensor) -> Tensor:
    """Return 1 − Var(target − value) / Var(target), or 0 if the targets are all equal. Both are [...]."""
    errors = (checks.shaped("target", target, value.shape) - value).detach()
    spread = (target.detach() - target.detach().flatten()[0]).var(correction=0)
    return torch.where(spread > 0, 1 - errors.var(correction=0) / spread, 0.0)
