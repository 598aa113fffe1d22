"""Between an agent and the contents of its checkpoint."""

import copy
from typing import Any

from gymnasium import Space

from rlbook.agents.config import refuse_baked_in, settings_from_plain
from rlbook.agents.randomness import Randomness
from rlbook.experience.leaves import SpaceError
from rlbook.training import History
from rlbook.training.migration import kept_bounded
from rlbook.training.plain_spaces import space_from_plain, space_to_plain


def contents(agent: Any, replay: bool) -> dict[str, Any]:
    """What a checkpoint holds. docs/agents.md explains each key."""
    is_ours = type(agent).__module__.startswith("rlbook.agents.") and not agent.own_networks
    parts = {name: part.state_dict() for name, part in _parts(agent).items() if replay or name != "replay"}
    return {
        "agent": type(agent).__name__,
        "custom": not is_ours,
        "env_id": agent.env_id,
        "spaces": _spaces(agent),
        "settings": agent.config.to_plain(),
        "steps": agent.steps,
        "parts": parts,
    }


def rebuilt(agent: Any, checkpoint: dict[str, Any], overrides: dict[str, Any]) -> Any:
    """A new agent like this one, in the checkpoint's state. If that fails, the first has not been touched."""
    require_spaces(checkpoint, agent.observation_space, agent.action_space)
    new, saved = copy.copy(agent), settings_from_plain(checkpoint["settings"])
    new.config = agent.config_class.from_settings(saved | overrides)
    refuse_baked_in(agent.config_class.from_settings(saved), new.config)
    new.random, new.history, new.steps = Randomness(0, agent.device), History(), checkpoint["steps"]
    if checkpoint["spaces"] != _spaces(agent):
        new.action_space = space_from_plain(checkpoint["spaces"][1])
    new._set_up()
    try:
        for name, part in _parts(new).items():
            if name != "replay" or name in checkpoint["parts"]:
                part.load_state_dict(checkpoint["parts"][name])
    except (KeyError, RuntimeError, ValueError) as error:
        raise ValueError(f"this {checkpoint['agent']} checkpoint does not fit the agent: {error}") from error
    return new


def require_spaces(checkpoint: dict[str, Any], observation_space: Space, action_space: Space) -> None:
    """Raise SpaceError unless the checkpoint was made in these spaces."""
    observations, actions = space_to_plain(observation_space), space_to_plain(action_space)
    if checkpoint["spaces"] not in ([observations, actions], [observations, kept_bounded(actions)]):
        saved = " and ".join(str(space_from_plain(plain)) for plain in checkpoint["spaces"])
        raise SpaceError(
            f"the checkpoint is for other spaces: it has {saved}, "
            f"and the environment has {observation_space} and {action_space}"
        )


def _parts(agent: Any) -> dict[str, Any]:
    return {**agent.parts(), "random": agent.random, "history": agent.history}


def _spaces(agent: Any) -> list[dict[str, Any]]:
    return [space_to_plain(agent.observation_space), space_to_plain(agent.action_space)]
