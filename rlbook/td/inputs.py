"""Reading the arguments of a loss.

Broadcasting turns [B] against [B, 1] into [B, B] without complaint, and the loss still goes down. So every
field is checked against the shapes that it may have, and lined up with the batch axis on purpose.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

Shape = Sequence[int | str]
Gamma = float | Tensor | Sequence[Tensor]


def check_shape(name: str, x: Tensor, *allowed: Shape) -> None:
    """Raise ValueError unless `x` has one of the allowed shapes. A letter stands for any size."""
    if isinstance(x, Tensor) and (x.shape in allowed or any(_fits(x.shape, shape) for shape in allowed)):
        return
    wanted = " or ".join(f"[{', '.join(map(str, shape))}]" for shape in allowed)
    found = f"has shape {list(x.shape)}" if isinstance(x, Tensor) else f"is a {type(x).__name__}"
    raise ValueError(f"{name} must be a tensor of shape {wanted}, but {found}")


def _fits(actual: Sequence[int], shape: Shape) -> bool:
    return len(actual) == len(shape) and all(
        isinstance(wanted, str) or size == wanted for size, wanted in zip(actual, shape, strict=True)
    )


def constant(name: str, value: Tensor | float, like: Tensor, *allowed: Shape) -> Tensor:
    """`value` with no gradient, in the dtype and on the device of `like`, if its shape is allowed."""
    if value is None:
        raise ValueError(f"{name} is required, but is None")
    tensor = torch.as_tensor(value, dtype=like.dtype, device=like.device).detach()
    check_shape(name, tensor, *allowed)
    return tensor


def read_gamma(gamma: Gamma, like: Tensor) -> Tensor:
    """One discount for the whole batch, [], or one for each sample, [B]. `like` is [B, ...]."""
    if isinstance(gamma, Sequence):
        each = [constant("each gamma", one, like, []) for one in gamma]
        gamma = torch.stack(each) if each else like.new_empty(0)
    return constant("gamma", gamma, like, [], [len(like)])
