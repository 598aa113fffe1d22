"""The loss that makes a demonstrated action the greedy one."""

import torch
from torch import Tensor

from rlbook.td.inputs import check_shape
from rlbook.td.targets import pick


def margin_loss(q: Tensor, action: Tensor, margin: float) -> Tensor:
    """How far `action` is from leading every other by `margin`: [B, A] and [B] to [B] (Hester et al. 2018)."""
    check_shape("q", q, ["B", "A"])
    chosen = pick(q, action)
    is_other = torch.arange(q.shape[1], device=q.device) != action.unsqueeze(1)
    return torch.where(is_other, q + margin, q).max(1).values - chosen
