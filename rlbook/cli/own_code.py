"""The user's own classes and networks, named as module:Name. Only a command's words, never a file, cause an import."""

import pkgutil
import re
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rlbook.agents import Agent
from rlbook.agents.common.saving import Checkpoint
from rlbook.agents.loading import AGENTS, from_checkpoint, our_class


def refuse_hidden_module(name: str) -> None:
    """Raise ValueError if module:Name seems to mean a file in this folder, and another module would be imported."""
    module, colon, _ = name.partition(":")
    file = Path(f"{module}.py").resolve()
    found = find_spec(module) if colon and file.is_file() else None
    if found and Path(found.origin or "").resolve() != file:
        raise ValueError(
            f"{file.name} has the name of an installed module, which is imported instead: rename it"
        )


def imported(name: str) -> Any:
    """Import what module:Name stands for. People also type module.py:Name."""
    name = name.replace(".py:", ":")
    if not re.fullmatch(r"[\w.]+:[\w.]+", name):
        raise ValueError(f"{name!r} should be written as module:Name, for a file module.py in this folder")
    refuse_hidden_module(name)
    return pkgutil.resolve_name(name)


def agent_class(name: str) -> type[Agent]:
    """Return the library's agent that has this name, in any case, or the user's own module:Class."""
    if ":" in name:
        kind = imported(name)
        if not (isinstance(kind, type) and issubclass(kind, Agent)):
            raise ValueError(f"{name} is not a subclass of rlbook.agents.Agent")
        return kind
    kinds = {known.lower(): kind for known, kind in AGENTS.items()}
    if (plain := re.sub(r"[-_]", "", name.lower())) not in kinds:
        raise ValueError(
            f"there is no agent {name!r}: there are {', '.join(kinds)}, and your own module:Class. "
            "Settings go after the env"
        )
    return kinds[plain]


def arguments_for(options: Namespace) -> dict[str, Any]:
    """Return the device and any makers of networks that a command names, as an agent's keyword arguments."""
    makers = {"network": options.network, "value_network": options.value_network}
    return {"device": options.device} | {key: imported(name) for key, name in makers.items() if name}


def saved_agent(
    checkpoint: Checkpoint, path: Path, env: str | None, overrides: dict[str, Any], options: Namespace
) -> Agent:
    """Build the agent in a checkpoint, with the class and networks that the command names."""
    name = checkpoint["agent"]
    has_named_code = options.agent or options.network or options.value_network
    if checkpoint["custom"] and not (has_named_code and (options.agent or name in AGENTS)):
        raise ValueError(
            f"{path} holds a {name} with its author's own class or network: "
            f"name them, as in --agent module:{name} or --network module:function"
        )
    kind = agent_class(options.agent) if options.agent else our_class(checkpoint, path)
    if kind.__name__ != name:
        raise ValueError(f"{path} holds a {name}, and not a {kind.__name__}")
    return from_checkpoint(kind, checkpoint, env, overrides, **arguments_for(options))
