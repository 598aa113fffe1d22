"""How DI-engine's rewards, endings and weights are lined up with the batch axis."""

from torch import Tensor

from rlbook.td.inputs import Gamma, constant
from rlbook.td.targets import reward_and_discount, td_target

Weight = Tensor | float | None


def along_batch(x: Tensor, like: Tensor) -> Tensor:
    """[B] to [B, 1, ..., 1] with the rank of `like`, since broadcasting would line up the last axes."""
    return x.reshape(-1, *[1] * (like.ndim - 1))


def weighted_mean(errors: Tensor, weight: Weight) -> Tensor:
    """The mean of weight × errors: [B, ...] and a number, [], [1] or [B] to [].

    It does not divide by the sum of the weights: importance weights already correct the expectation.
    """
    if weight is None:
        return errors.mean()
    weight = constant("weight", weight, errors, [], [1], [len(errors)])
    return (along_batch(weight, errors) * errors).mean()


def nstep_target(
    next_value: Tensor,
    reward: Tensor,
    done: Tensor,
    gamma: Gamma,
    nstep: int,
    value_gamma: Tensor | float | None = None,
    cum_reward: bool = False,
) -> Tensor:
    """The n-step target for each entry of `next_value`, [B, ...]. A sample's entries share its rewards.

    `reward` is [n, B]. With `cum_reward` it may also be [B], already summed.
    """
    batch = len(next_value)
    shapes = [[nstep, batch], [batch]] if cum_reward else [[nstep, batch]]
    reward = constant("reward", reward, next_value, *shapes)
    reward, discount = reward_and_discount(reward, done, gamma, nstep, value_gamma)
    return td_target(along_batch(reward, next_value), along_batch(discount, next_value), next_value)


def one_step_target(next_value: Tensor, reward: Tensor, done: Tensor, gamma: Gamma) -> Tensor:
    """`nstep_target` for n = 1, with `reward` [B]."""
    reward = constant("reward", reward, next_value, [len(next_value)])
    return nstep_target(next_value, reward, done, gamma, nstep=1, cum_reward=True)
