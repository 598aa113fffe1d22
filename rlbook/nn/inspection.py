"""Watching a tensor go through a network, to describe the network or to say where it does not fit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from rlbook.spaces.trees import Tree, tree_map

# What each kind of layer calls the size that it needs, and on which axis.
_NEEDS = {"in_features": -1, "input_size": -1, "in_channels": 1, "num_features": 1, "num_channels": 1}


@dataclass
class Call:
    """A module has been called, with these shapes. `gave` is None until it has returned."""

    module: nn.Module
    got: Any
    gave: Any = None


@contextmanager
def watching(network: nn.Module) -> Iterator[list[Call]]:
    """Record the calls of a network's modules, in the order in which they begin."""
    calls: list[Call] = []

    def before(module: nn.Module, inputs: tuple) -> None:
        calls.append(Call(module, _shape(inputs)))

    def after(module: nn.Module, _: tuple, output: Any) -> None:
        next(call for call in reversed(calls) if call.module is module).gave = _shape(output)

    with ExitStack() as hooks:
        for module in network.modules():
            if not isinstance(module, torch.jit.ScriptModule):  # which takes no hooks
                hooks.enter_context(module.register_forward_pre_hook(before))
                hooks.enter_context(module.register_forward_hook(after))
        yield calls


def _shape(value: Any) -> Any:
    if isinstance(value, tuple | list) and value:
        return _shape(value[0])
    return tree_map(lambda x: list(x.shape) if isinstance(x, torch.Tensor) else type(x).__name__, value)


def describe(module: nn.Module) -> str:
    return f"{type(module).__name__}({module.extra_repr()})"


@torch.no_grad()
def check_fit(name: str, network: nn.Module, features: Tree, wanted: list[int]) -> None:
    """Raise ValueError, naming the module at fault, unless the network turns features into the wanted shape."""
    paths = {module: f"{name}.{path}".rstrip(".") for path, module in network.named_modules()}
    with watching(network) as calls:
        try:
            output = network(features)
        except Exception as error:
            stuck = next(
                (call for call in reversed(calls) if call.gave is None), Call(network, _shape(features))
            )
            raise ValueError(
                f"for a batch of {wanted[0]} with shape {_shape(features)}, {paths[stuck.module]}, "
                f"a {describe(stuck.module)}, {_complaint(stuck, error)}"
            ) from error
    found = list(output.shape) if isinstance(output, torch.Tensor) else f"a {type(output).__name__}"
    if found != wanted:
        resized = [call.module for call in calls if call.gave == found != call.got]
        last = resized[-1] if resized else network
        raise ValueError(
            f"for a batch of {wanted[0]}, the {name} must give shape {wanted}, not {found}, "
            f"which comes from {paths[last]}, a {describe(last)}"
        )


def _complaint(call: Call, error: Exception) -> str:
    for attribute, axis in _NEEDS.items():
        size = getattr(call.module, attribute, None)
        if size and isinstance(call.got, list) and len(call.got) > 1 and call.got[axis] != size:
            expected = call.got.copy()
            expected[axis] = size
            return f"expects shape {expected}, but got {call.got}"
    return f"cannot take shape {call.got}: {error}"
