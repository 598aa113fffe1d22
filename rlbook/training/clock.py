"""The clock that schedules, stopping, checkpoints and the history all follow."""

from typing import Any


def elapsed(agent: Any) -> int:
    """Return an agent's `steps`, or the other count that its `clock` names, such as "updates"."""
    return getattr(agent, getattr(agent, "clock", "steps"))
