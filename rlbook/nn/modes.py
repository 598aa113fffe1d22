"""Switching how a network behaves, for part of an update only."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from torch import nn

Network = TypeVar("Network", bound=nn.Module)


@contextmanager
def training_mode(network: nn.Module) -> Iterator[None]:
    """The network is in train mode inside, and eval mode after. A failed update leaves running statistics alone."""
    before = [(buffer, buffer.clone()) for buffer in network.buffers()]
    network.train()
    try:
        yield
    except BaseException:
        for buffer, saved in before:
            buffer.copy_(saved)
        raise
    finally:
        network.eval()


@contextmanager
def frozen(network: nn.Module) -> Iterator[None]:
    """What is computed inside passes gradients through the network to its inputs, and none to its weights."""
    learning = [parameter for parameter in network.parameters() if parameter.requires_grad]
    for parameter in learning:
        parameter.requires_grad = False
    try:
        yield
    finally:
        for parameter in learning:
            parameter.requires_grad = True


def frozen_copy(network: Network, sharing: object = None) -> Network:
    """Return a copy of a network that no gradient reaches, to serve as its target network. `sharing` is not copied."""
    return copy.deepcopy(network, {id(sharing): sharing}).requires_grad_(False)
