"""Drawing from a million priorities in twenty steps. The walks up and down the tree are compiled."""

from typing import Any

import numpy as np

from rlbook.compiling import compiled


class SumTree:
    """Holds numbers at the leaves of a binary tree, whose other nodes hold the sum and the minimum below them.

    Node 1 is the root, and the children of node i are 2i and 2i + 1.
    """

    def __init__(self, size: int) -> None:
        self.first_leaf = 2 ** (size - 1).bit_length()
        self.sums = np.zeros(2 * self.first_leaf)
        self.minima = np.full(2 * self.first_leaf, np.inf)

    def __getitem__(self, index: Any) -> np.ndarray:
        return self.sums[self.first_leaf :][index]

    def __setitem__(self, index: np.ndarray, values: Any) -> None:
        leaves = index.astype(np.int64).ravel() + self.first_leaf
        self.sums[leaves] = self.minima[leaves] = values
        _climb(self.sums, self.minima, leaves)

    def find(self, mass: np.ndarray) -> np.ndarray:
        """Return the leaves at which the running total passes each `mass`. A leaf that holds 0 is never found."""
        return _descend(self.sums, mass.astype(float), self.first_leaf)


@compiled
def _climb(sums: np.ndarray, minima: np.ndarray, leaves: np.ndarray) -> None:
    for node in leaves:
        while node > 1:
            node //= 2
            # Recomputing each sum, and not adding a change to it, cannot drift.
            sums[node] = sums[2 * node] + sums[2 * node + 1]
            minima[node] = min(minima[2 * node], minima[2 * node + 1])


@compiled
def _descend(sums: np.ndarray, mass: np.ndarray, first_leaf: int) -> np.ndarray:
    nodes = np.ones(len(mass), np.int64)
    level = 1
    while level < first_leaf:  # a level at a time, so that the CPU can wait for many reads of memory at once
        for k in range(len(mass)):
            left, right = sums[2 * nodes[k]], sums[2 * nodes[k] + 1]
            goes_right = (mass[k] >= left) & (right > 0)
            mass[k] -= left * goes_right
            nodes[k] = 2 * nodes[k] + goes_right
        level *= 2
    return nodes - first_leaf
