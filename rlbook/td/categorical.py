"""The projection of a return distribution onto fixed atoms (C51; Bellemare et al. 2017)."""

import torch
from torch import Tensor

from rlbook import checks
from rlbook.td.inputs import check_shape


def project_distribution(probabilities: Tensor, values: Tensor, atoms: Tensor) -> Tensor:
    """Move a distribution onto `atoms` (Bellemare et al. 2017).

    Each value's probability is split between the atoms on either side, the nearer getting more, which keeps
    the mean. A value beyond the ends gives it all to the end atom.

    Args:
        probabilities: The probability of each value, [..., M].
        values: [..., M], in any order.
        atoms: [N], increasing, with N at least 2.

    Returns:
        The probability of each atom, [..., N].
    """
    check_shape("values", values, probabilities.shape)
    check_shape("atoms", atoms, ["N"])
    size = checks.count("the number of atoms", len(atoms), least=2)
    values = values.clamp(atoms[0], atoms[-1])
    # Search rather than divide by the spacing: rounding could then leak mass from a value that is exactly on
    # an atom, or index past the last. The two neighbours always differ, so no mass is ever dropped.
    above = torch.searchsorted(atoms.contiguous(), values.contiguous()).clamp(1, size - 1)
    below = above - 1
    share_above = ((values - atoms[below]) / (atoms[above] - atoms[below])).to(probabilities.dtype)
    projected = probabilities.new_zeros(*probabilities.shape[:-1], size)
    projected = projected.scatter_add(-1, below, probabilities * (1 - share_above))
    return projected.scatter_add(-1, above, probabilities * share_above)
