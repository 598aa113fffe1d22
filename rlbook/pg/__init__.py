"""Policy-gradient and SAC losses, and the numbers that show how an update went. All are pure functions."""

from rlbook.pg.losses import clipped_loss, normalise, policy_gradient_loss, probability_ratio, value_loss
from rlbook.pg.metrics import approx_kl, clip_fraction, explained_variance
from rlbook.pg.soft import soft_policy_value, temperature_loss

__all__ = [
    "approx_kl",
    "clip_fraction",
    "clipped_loss",
    "explained_variance",
    "normalise",
    "policy_gradient_loss",
    "probability_ratio",
    "soft_policy_value",
    "temperature_loss",
    "value_loss",
]
