"""The losses of REINFORCE, A2C, A3C and PPO. Each is a mean, and a gradient flows only into its first argument."""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from rlbook import checks

MAX_LOG_RATIO = 80.0  # float32 overflows a little above e⁸⁸


def policy_gradient_loss(log_prob: Tensor, advantage: Tensor) -> Tensor:
    """Return −mean(A log π), whose gradient is minus the policy gradient (Williams, 1992). Both are [...]."""
    return -(checks.shaped("advantage", advantage, log_prob.shape).detach() * log_prob).mean()


def probability_ratio(log_prob: Tensor, old_log_prob: Tensor) -> Tensor:
    """Return ρ = π / π_old, from the two log-probabilities of each action. All three are [...]."""
    # A ratio that overflowed would turn the gradient of 0 that clipping gives it into NaN.
    return (log_prob - old_log_prob.detach()).clamp(max=MAX_LOG_RATIO).exp()


def clipped_loss(
    log_prob: Tensor,
    old_log_prob: Tensor,
    advantage: Tensor,
    clip_range: float,
    *,
    per_dimension: bool = False,
) -> Tensor:
    """Return minus PPO's objective, the mean of min(ρA, clip(ρ)A) with ρ = π / π_old (Schulman and others, 2017).

    Args:
        log_prob: Of each action under the present policy, [...].
        old_log_prob: The same under the policy that acted, [...].
        advantage: [...].
        clip_range: ρ is clipped to 1 ± this.
        per_dimension: The log-probabilities are [..., D], one for each dimension of the action. Each ratio
            is clipped on its own, and the mean is over dimensions too.
    """
    checks.number("clip_range", clip_range, 0)
    checks.shaped("old_log_prob", old_log_prob, log_prob.shape)
    checks.shaped("advantage", advantage, log_prob.shape[:-1] if per_dimension else log_prob.shape)
    advantage = (advantage[..., None] if per_dimension else advantage).detach()
    ratio = probability_ratio(log_prob, old_log_prob)
    clipped_ratio = ratio.clamp(1 - clip_range, 1 + clip_range)
    return -torch.minimum(ratio * advantage, clipped_ratio * advantage).mean()


def value_loss(
    value: Tensor, target: Tensor, old_value: Tensor | None = None, clip_range: float | None = None
) -> Tensor:
    """Return the mean squared error of values [...] from their targets [...].

    With `clip_range`, a value gains nothing by moving towards its target by more than that from `old_value`
    [...], which is what it was during the rollout.
    """
    target = checks.shaped("target", target, value.shape).detach()
    if clip_range is None:
        return mse_loss(value, target.to(value.dtype))
    if old_value is None:
        raise ValueError("clipping values needs old_value, the values during the rollout")
    old = checks.shaped("old_value", old_value, value.shape).detach()
    clipped = value.clamp(old - checks.number("clip_range", clip_range, 0), old + clip_range)
    return torch.maximum((value - target).square(), (clipped - target).square()).mean()


def normalise(advantage: Tensor) -> Tensor:
    """Shift and scale advantages [...] to a mean of 0 and a standard deviation of 1. Equal ones become 0."""
    # The mean of equal floats can differ from them by rounding, which the division would blow up.
    shifted = advantage - advantage.flatten()[0]
    return (shifted - shifted.mean()) / (shifted.std(correction=0) + 1e-8)
