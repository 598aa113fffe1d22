"""An action of any space as D separate choices."""

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor

from rlbook.spaces.converter import Converter
from rlbook.spaces.leaves import SpaceError, has_bounds
from rlbook.spaces.trees import Tree, named, tree_map


class Branches:
    """Converts between packed actions and choices [B, D]. Each number in a Box is cut into `n_bins`.

    Attributes:
        sizes: How many choices each branch has, [D]. Parts are in the Converter's order, each flattened.
    """

    def __init__(self, actions: Converter, n_bins: int) -> None:
        try:
            self._sizes = tree_map(lambda space: _sizes(space, n_bins), actions.spaces)
        except SpaceError as error:
            raise SpaceError(f"{actions.space} cannot be cut into bins: {error}") from None
        self._spaces = actions.spaces
        self._like = actions.empty(0)
        self.sizes = np.concatenate(list(named(self._sizes).values()))

    def join(self, choices: Tensor) -> Tree:
        """Return choices [B, D] as packed actions."""
        parts = iter(choices.split([len(sizes) for sizes in named(self._sizes).values()], dim=1))

        def pack(space: Space, sizes: np.ndarray, like: Tensor) -> Tensor:
            part = next(parts).to(like.dtype)
            if isinstance(space, spaces.Box):  # which is packed from −1 to 1
                part = 2 * part / part.new_tensor(sizes - 1).clamp(min=1) - 1
            return part.reshape(-1, *like.shape[1:])

        return tree_map(pack, self._spaces, self._sizes, self._like)

    def split(self, packed: Tree) -> Tensor:
        """Return packed actions as choices [B, D]. A number between two bins goes to the nearer."""

        def choose(space: Space, sizes: np.ndarray, part: Tensor) -> Tensor:
            if isinstance(space, spaces.Box):
                part = ((part.clamp(-1, 1) + 1) / 2 * part.new_tensor(sizes - 1)).round()
            return part.reshape(len(part), -1).long()

        return torch.cat(list(named(tree_map(choose, self._spaces, self._sizes, packed)).values()), dim=1)


def _sizes(space: Space, n_bins: int) -> np.ndarray:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(int)
    if not isinstance(space, spaces.Box):
        return np.full(space.shape or (), 2).ravel()
    if not has_bounds(space).all():
        raise SpaceError("a Box has no bounds. PPO takes such actions")
    width = (space.high.astype(float) - space.low).ravel()
    is_whole = not np.issubdtype(space.dtype, np.floating)
    return np.where(is_whole | (width == 0), np.minimum(width + 1, n_bins), n_bins).astype(int)
