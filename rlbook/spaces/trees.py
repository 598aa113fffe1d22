"""Observations and actions are one tensor, or a flat dict of them if their space has several parts."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

Tree = Any  # torch.Tensor | dict[str, torch.Tensor]; the union would need a cast at every use
ShapeTree = Any  # the shape of one row of each tensor in a Tree


def tree_map(function: Callable[..., Any], tree: Tree, *others: Tree) -> Tree:
    """Apply a function to the matching tensors in one or more trees."""
    if isinstance(tree, dict):
        return {
            key: tree_map(function, part, *(other[key] for other in others)) for key, part in tree.items()
        }
    return function(tree, *others)


def named(tree: Tree) -> dict[str, Any]:
    """Return a tree as a dict, in which a lone tensor is named ""."""
    return tree if isinstance(tree, dict) else {"": tree}


def stack(trees: Sequence[Tree]) -> Tree:
    """Join trees along a new first axis."""
    return tree_map(lambda *tensors: torch.stack(tensors), *trees)


def equal(tree: Tree, other: Tree) -> bool:
    """Return whether two trees of one structure hold the same numbers."""
    same = tree_map(torch.equal, tree, other)
    return all(same.values()) if isinstance(same, dict) else same
