"""The parts of an agent are its attributes that have state. They are found, so that none can be left unsaved."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import torch
from torch import Tensor, nn

# Every checkpoint holds the first two. The others are what `act` remembers, and what A3C's workers share.
_NOT_PARTS = ("random", "history", "_memory", "_shared")


class Stateful(Protocol):
    """A network, an optimiser and a replay buffer all have these two methods."""

    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


Part = Stateful | Tensor


def find_parts(attributes: Mapping[str, Any]) -> dict[str, Part]:
    """Return the parts among some attributes. A module is left out if other parts hold all of its tensors."""
    parts: dict[str, Part] = {}
    held: set[int] = set()
    names = [name for name in attributes if name not in _NOT_PARTS]
    names.sort(key=lambda name: name == "policy")  # it comes last, as it mostly borrows the others' networks
    for attribute in names:
        for name, part in _parts_in(attribute, attributes[attribute]):
            if isinstance(part, nn.Module):
                tensors = {id(tensor) for tensor in part.state_dict(keep_vars=True).values()}
                if tensors <= held:
                    continue
                held |= tensors
            parts[name] = part
    return parts


def _parts_in(name: str, value: Any) -> Iterator[tuple[str, Part]]:
    """A list, tuple or dict may hold parts too. Those of `critics` are named critics_0 and critics_1."""
    if isinstance(value, Tensor) or (hasattr(value, "load_state_dict") and not isinstance(value, type)):
        yield name, value
    elif isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(item, nn.Parameter) or not isinstance(item, Tensor):  # plain tensors here are a log
                yield from _parts_in(f"{name}_{key}", item)


def networks_of(parts: Mapping[str, Part]) -> nn.Module:
    """Return one module that holds the networks and lone parameters among some parts."""
    networks = nn.Module()
    for name, part in parts.items():
        if isinstance(part, nn.Module | nn.Parameter):
            setattr(networks, name, part)
    return networks


def state_of(part: Part) -> Any:
    """Return what a checkpoint stores for a part."""
    return part.detach() if isinstance(part, Tensor) else part.state_dict()


@torch.no_grad()
def load_state(part: Part, state: Any) -> None:
    """Give a newly built part the state that `state_of` gave."""
    if isinstance(part, Tensor):
        if part.shape != state.shape:
            raise ValueError(f"a tensor of shape {list(part.shape)} was saved with shape {list(state.shape)}")
        part.copy_(state)
        return
    # A learning rate comes from the settings, which may have been changed, unless one of torch's schedulers sets it.
    rates = [group["lr"] for group in getattr(part, "param_groups", ())]
    part.load_state_dict(state)
    for group, rate in zip(getattr(part, "param_groups", ()), rates, strict=True):
        if "initial_lr" not in group:
            group["lr"] = rate
