"""Reading any Gymnasium environment or policy. It is here so that demonstrations and rlbook can share it."""

import inspect
import math
from typing import Any

import gymnasium
from gymnasium.wrappers import TimeLimit

from gridworld.env import GridWorld


def wrappers_of(env: gymnasium.Env) -> list[gymnasium.Wrapper]:
    """An environment's wrappers, from the outside in."""
    return [env, *wrappers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else []


def time_limit(env: gymnasium.Env) -> int | None:
    """The shortest time limit on the env, if it has any."""
    limits = [wrapper._max_episode_steps for wrapper in wrappers_of(env) if isinstance(wrapper, TimeLimit)]
    if isinstance(env.unwrapped, GridWorld) and env.unwrapped.max_steps is not None:
        limits.append(env.unwrapped.max_steps)
    return int(min(limits)) if limits else None


def as_reward(reward: Any) -> float:
    """A reward as a float. An array that holds one number will do."""
    try:
        return float(reward.item() if hasattr(reward, "item") else reward)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"a reward must be one number, but the environment paid {reward!r:.60}") from None


def finite_reward(reward: Any) -> float:
    """The same, if it is neither NaN nor infinite."""
    if not math.isfinite(number := as_reward(reward)):
        raise FloatingPointError(f"the environment paid a reward of {number}")
    return number


def clear_memory(policy: Any) -> None:
    """Start an episode for each agent with memory that a function uses, as `lambda obs: agent.act(obs)` does."""
    used = [getattr(policy, "__self__", None), getattr(getattr(policy, "func", None), "__self__", None)]
    if inspect.isfunction(policy):
        variables = inspect.getclosurevars(policy)
        used += [*variables.nonlocals.values(), *variables.globals.values(), *(policy.__defaults__ or ())]
    for agent in used:
        if hasattr(type(agent), "memory_size") and agent.memory_size:  # type: ignore
            agent.reset()  # type: ignore
