"""An agent's spaces and networks, as a table."""

import copy
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from torch import nn

from rlbook.agents.common.parts import networks_of
from rlbook.nn.inspection import Call, watching
from rlbook.spaces.masks import mask_size
from rlbook.training.clock import elapsed

if TYPE_CHECKING:
    from rlbook.agents.common.agent import Agent


class Summary(str):
    """This text shows as itself when it is a cell's value."""

    def __repr__(self) -> str:
        return str(self)


def summarise(agent: "Agent") -> Summary:
    parts = networks_of(agent.parts())
    calls = _first_calls(agent, parts)
    rows: list[tuple[str, ...]] = [("layer", "kind", "in", "out", "parameters")]
    for path, module in parts.named_modules():
        if learned := sum(p.numel() for p in module.parameters(recurse=False) if p.requires_grad):
            shapes = (calls[module].got, calls[module].gave) if module in calls else ("", "")
            rows.append((*_name_and_kind(path, module), *map(str, shapes), f"{learned:,}"))
    learned, frozen = (
        sum(p.numel() for p in parts.parameters() if p.requires_grad == x) for x in (True, False)
    )
    lines = [
        f"{type(agent).__name__} on {agent.device}, after {elapsed(agent):,} {agent.clock}",
        f"observations: {_one_line(agent.observation_space)}",
        f"features:     {agent.observations.feature_shape}",
        f"actions:      {_one_line(agent.action_space)}",
        "",
        *_aligned(rows),
        "",
        f"{learned:,} parameters are learned"
        + (f", and {frozen:,} are frozen or in target networks" if frozen else ""),
    ]
    return Summary("\n".join(lines))


def _name_and_kind(path: str, module: nn.Module) -> tuple[str, str]:
    if path:
        return path.removeprefix("model."), type(module).__name__
    return ", ".join(name for name, _ in module.named_parameters(recurse=False)), "Parameter"


def _first_calls(agent: "Agent", networks: nn.Module) -> dict[nn.Module, Call]:
    """Return what each module takes and gives, as the agent looks at one made-up observation."""
    space = copy.deepcopy(agent.observation_space)
    space.seed(0)
    mask = {"mask": [True] * mask_size(agent.action_space)} if agent.config.action_mask else {}
    with agent.evaluating(0), watching(networks) as calls:
        for method in ("q_values", "action_probs", "value", "act"):
            with suppress(AttributeError, TypeError):  # not every agent has all four
                getattr(agent, method)(space.sample(), **mask)
    return {call.module: call for call in reversed(calls)}


def _one_line(space: Any) -> str:
    return " ".join(str(space).split())


def _aligned(rows: list[Any]) -> list[str]:
    *widths, last = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([*map(str.ljust, row, widths), row[-1].rjust(last)]) for row in rows]
