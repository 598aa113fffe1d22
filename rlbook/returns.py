"""Returns and advantages over a rollout.

Time is the first axis, and `next_value[t]` is the value of the state that step t led to, even if the
episode stopped there. Termination makes that value count as 0, and either flag keeps later steps out.
Tensors give a tensor with no gradient, and anything else gives an array.
"""

from typing import Any

import numpy as np
import torch

from rlbook import checks

__all__ = ["discount", "gae", "lambda_returns", "n_step_returns"]


def discount(x: Any, gamma: float, axis: int = 0) -> Any:
    """Return x[t] + γ x[t + 1] + γ² x[t + 2] + … for every t along `axis`, in the shape of `x`."""
    (terms,) = _tensors(x=x)
    terms = terms.movedim(axis, 0)
    return _like(
        x, _accumulate(terms, torch.full_like(terms, checks.fraction("gamma", gamma))).movedim(0, axis)
    )


def gae(
    reward: Any, value: Any, next_value: Any, terminated: Any, truncated: Any, gamma: float, gae_lambda: float
) -> Any:
    """Return generalised advantages: the TD errors, discounted by γλ within each episode. All are [T, ...]."""
    r, v, next_v, terminated, truncated = _tensors(
        reward=reward, value=value, next_value=next_value, terminated=terminated, truncated=truncated
    )
    errors = r + checks.fraction("gamma", gamma) * next_v * (1 - terminated) - v
    return _like(
        reward,
        _accumulate(
            errors, gamma * checks.fraction("gae_lambda", gae_lambda) * _continues(terminated, truncated)
        ),
    )


def lambda_returns(
    reward: Any, next_value: Any, terminated: Any, truncated: Any, gamma: float, lam: float
) -> Any:
    """Return the λ-return of every step. All are [T, ...]."""
    r, next_v, terminated, truncated = _tensors(
        reward=reward, next_value=next_value, terminated=terminated, truncated=truncated
    )
    carry = checks.fraction("lam", lam) * _continues(terminated, truncated)
    own = r + checks.fraction("gamma", gamma) * (1 - carry) * next_v * (1 - terminated)
    return _like(reward, _accumulate(own, gamma * carry))


def n_step_returns(
    reward: Any, next_value: Any, terminated: Any, truncated: Any, gamma: float, n: int
) -> Any:
    """Return the n-step return of every step, shorter near the end of an episode or the rollout. All are [T, ...]."""
    r, next_v, terminated, truncated = _tensors(
        reward=reward, next_value=next_value, terminated=terminated, truncated=truncated
    )
    gamma = checks.fraction("gamma", gamma)
    continues = _continues(terminated, truncated) > 0
    returns = one_step = r + gamma * next_v * (1 - terminated)
    for _ in range(min(checks.count("n", n), len(r)) - 1):
        returns = torch.where(continues, r + gamma * returns.roll(-1, 0), one_step)
    return _like(reward, returns)


def _continues(terminated: torch.Tensor, truncated: torch.Tensor) -> torch.Tensor:
    """Return 1 where the next row of the rollout continues the same episode."""
    continues = (1 - terminated) * (1 - truncated)
    continues[-1:] = 0
    return continues


def _accumulate(terms: torch.Tensor, factors: torch.Tensor) -> torch.Tensor:
    """Work backwards through total[t] = terms[t] + factors[t] × total[t + 1]."""
    totals = terms.clone()
    for t in reversed(range(len(terms) - 1)):
        totals[t] += factors[t] * totals[t + 1]
    return totals


def _tensors(**named: Any) -> list[torch.Tensor]:
    """Return float tensors of one shape. Broadcasting [T] against [T, 1] would give a wrong answer silently."""
    tensors = {
        name: x.detach() if torch.is_tensor(x) else torch.from_numpy(np.array(x)) for name, x in named.items()
    }
    first_name, first = next(iter(tensors.items()))
    for name, tensor in tensors.items():
        if tensor.shape != first.shape:
            raise ValueError(
                f"{name} has shape {list(tensor.shape)}, but {first_name} has {list(first.shape)}"
            )
    kind = (
        first.dtype
        if first.is_floating_point()
        else torch.float32
        if torch.is_tensor(named[first_name])
        else torch.float64
    )
    return [tensor.to(first.device, kind) for tensor in tensors.values()]


def _like(given: Any, result: torch.Tensor) -> Any:
    return result if torch.is_tensor(given) else result.numpy()
