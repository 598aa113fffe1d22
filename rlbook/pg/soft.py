"""The quantities in soft actor-critic (Haarnoja and others, 2018)."""

from torch import Tensor

from rlbook import checks


def soft_policy_value(
    q: Tensor, choice_log_probs: Tensor, log_density: Tensor, temperature: Tensor | float
) -> Tensor:
    """Return E[Q − α log π], exact over discrete actions and from one draw of the continuous ones, [...].

    The critics' targets are built from it, and the actor's loss is minus its mean.

    Args:
        q: The value of each of J choices, taken together with the numbers that were drawn, [..., J].
        choice_log_probs: The log-probability of each choice, [..., J]. With no discrete part, J is 1 and they are 0.
        log_density: Of the numbers that were drawn, [...]. With no continuous part, it is 0.
        temperature: α.
    """
    checks.shaped("choice_log_probs", choice_log_probs, q.shape)
    checks.shaped("log_density", log_density, q.shape[:-1])
    discrete_value = (choice_log_probs.exp() * (q - temperature * choice_log_probs)).sum(dim=-1)
    return discrete_value - temperature * log_density


def temperature_loss(log_temperature: Tensor, entropy: Tensor, target_entropy: float) -> Tensor:
    """Return a loss that lowers α while the mean of `entropy` [...] is above its target, and else raises it."""
    return log_temperature * (entropy.detach().mean() - target_entropy)
