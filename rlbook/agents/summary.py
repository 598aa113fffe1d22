"""An agent's spaces and networks, as a table."""

import copy
from typing import Any

from torch import nn

from rlbook.nn.inspection import Call, watching


class Summary(str):
    """Text that shows as itself when it is a cell's value."""

    def __repr__(self) -> str:
        return str(self)


def summarise(agent: Any) -> Summary:
    parts = nn.ModuleDict({name: part for name, part in agent.parts().items() if isinstance(part, nn.Module)})
    calls = _first_calls(agent, parts)
    rows: list[tuple[str, ...]] = [("layer", "kind", "in", "out", "parameters")]
    for path, module in parts.named_modules():
        if learned := sum(p.numel() for p in module.parameters(recurse=False) if p.requires_grad):
            shapes = (calls[module].got, calls[module].gave) if module in calls else ("", "")
            rows.append(
                (path.removeprefix("model."), type(module).__name__, *map(str, shapes), f"{learned:,}")
            )
    learned, frozen = (
        sum(p.numel() for p in parts.parameters() if p.requires_grad == x) for x in (True, False)
    )
    lines = [
        f"{type(agent).__name__} on {agent.device}, after {agent.steps:,} steps",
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


def _first_calls(agent: Any, parts: nn.Module) -> dict[nn.Module, Call]:
    """What each module takes and gives, as a stand-in for the agent looks at one made-up observation."""
    twin, space = agent.for_evaluation(0), copy.deepcopy(agent.observation_space)
    space.seed(0)
    twin.reset()
    mask = {"mask": [True] * int(agent.action_space.n)} if agent.config.action_mask else {}
    with watching(parts) as calls:
        for method in ("q_values", "action_probs", "value"):
            try:
                getattr(twin, method)(space.sample(), **mask)
            except (AttributeError, TypeError, NotImplementedError):
                continue  # not every agent has all three
    return {call.module: call for call in reversed(calls)}


def _one_line(space: Any) -> str:
    return " ".join(str(space).split())


def _aligned(rows: list[Any]) -> list[str]:
    *widths, last = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([*map(str.ljust, row, widths), row[-1].rjust(last)]) for row in rows]
