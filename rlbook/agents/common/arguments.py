"""Checks that are made as an agent is built: of its class, and of its arguments beside the settings."""

from collections.abc import Callable

import torch
from torch import nn

from rlbook.spaces.trees import ShapeTree

NetworkMaker = Callable[[ShapeTree, int], nn.Module]


def checked_device(name: torch.device | str) -> torch.device:
    """Return the device, if agents can run on it here."""
    device = torch.device(name)
    if device.type not in ("cpu", "cuda"):
        raise ValueError(f'rlbook does not run on device="{device}": use "cpu" or "cuda"')
    if device.type == "cuda" and not torch.cuda.is_available():
        raise ValueError('torch finds no GPU here: use device="cpu"')
    return device


def checked_makers(
    agent_name: str, has_critic: bool, network: NetworkMaker | None, value_network: NetworkMaker | None
) -> dict[str, NetworkMaker]:
    """Return the functions that the user has given to make networks with, by the argument's name."""
    if value_network is not None and not has_critic:
        raise TypeError(f"{agent_name} has only one network: pass it as network=")
    makers = {"network": network, "value_network": value_network}
    for name, make in makers.items():
        if isinstance(make, nn.Module):
            raise TypeError(f"{name} must be a function (in_shape, out_size) -> nn.Module, and not a module")
    return {name: make for name, make in makers.items() if make is not None}


def require_properties(kind: type, *names: str) -> None:
    """Raise TypeError if a class has a method where its base reads a property."""
    for name in names:
        if callable(getattr(kind, name)):
            raise TypeError(f"{kind.__name__}.{name} is read as a value: put @property above it")
