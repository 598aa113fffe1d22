"""Making environments, and stepping them with the checks that catch a broken one early."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from gridworld.interop import finite_reward, wrappers_of
from rlbook import checks
from rlbook.copying import copy_env
from rlbook.spaces.masks import read_mask

EnvSource = str | Callable[[], gymnasium.Env] | gymnasium.Env

_OLD_API = (
    "this environment is written for the old gym API. It must be a gymnasium.Env whose reset(seed=, options=) "
    "returns (obs, info), and whose step returns (obs, reward, terminated, truncated, info)"
)
SHARED = "the function returned the same environment twice: it must make a new one each time"


class Start(NamedTuple):
    """An episode starts with an observation, and with its action mask if that was asked for."""

    obs: Any
    mask: np.ndarray | None


class Outcome(NamedTuple):
    """This is what a step led to. The mask belongs to the new observation."""

    obs: Any
    reward: float
    terminated: bool
    truncated: bool
    mask: np.ndarray | None


def env_maker(env: EnvSource) -> Callable[[], gymnasium.Env]:
    """Return a function that makes a new env from an id, such a function, or an instance to copy."""
    if isinstance(env, str):
        return lambda: _checked(gymnasium.make(env))
    if callable(env):
        return lambda: _counted(_checked(env()))
    template = _copy(_checked(env))  # so that what the caller does with theirs later changes nothing
    return lambda: _copy(template)


def _checked(env: Any) -> gymnasium.Env:
    if not (hasattr(env, "reset") and hasattr(env, "step")):
        raise TypeError(
            f"expected an environment's id, a function that makes one, or one itself, not {env!r:.60}"
        )
    if hasattr(env, "possible_agents"):
        raise TypeError(
            "this is a multi-agent game, as PettingZoo's are, and an agent needs a single-agent gymnasium.Env: "
            "write one that plays the other agents inside its step"
        )
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise TypeError("pass one plain environment, and ask for copies of it with n_envs=")
    parameters = inspect.signature(getattr(env, "unwrapped", env).reset).parameters.values()
    if not isinstance(env, gymnasium.Env) or not any(
        p.name == "seed" or p.kind is p.VAR_KEYWORD for p in parameters
    ):
        raise TypeError(_OLD_API)
    _refuse_running_statistics(env)
    return env


def _refuse_running_statistics(env: gymnasium.Env) -> None:
    for wrapper in wrappers_of(env):
        if isinstance(wrapper, NormalizeObservation | NormalizeReward) and wrapper.update_running_mean:
            raise ValueError(
                f"{type(wrapper).__name__} keeps its statistics in each copy of the environment, so evaluation and "
                "checkpoints would not have the ones that were learned with. Remove it: every agent normalises "
                "for itself, by the settings norm_obs and norm_reward"
            )


def _counted(env: gymnasium.Env) -> gymnasium.Env:
    """A function such as `lambda: env` hands out one environment again and again, which `times_made` shows."""
    vars(env.unwrapped)["_times_made"] = times_made(env) + 1
    return env


def times_made(env: gymnasium.Env) -> int:
    """Return how many times a function has returned this very environment."""
    return vars(env.unwrapped).get("_times_made", 0)


def _copy(env: gymnasium.Env) -> gymnasium.Env:
    try:
        return copy_env(env)
    except Exception as error:
        raise TypeError(
            f"this environment cannot be copied ({error}): pass a function that makes one"
        ) from error


def env_seeds(seed: int | None, count: int) -> list[int]:
    """Return seeds for `count` envs. With seed + i, the runs for seeds 0 and 1 would share most of theirs."""
    root = np.random.SeedSequence(None if seed is None else checks.count("seed", seed, least=0))
    # 31 bits, as np.random.RandomState and many simulators written in C refuse more.
    return (root.generate_state(count) >> 1).tolist()


def reset_env(env: gymnasium.Env, seed: int | None = None, masks: bool = False) -> Start:
    """Start a new episode."""
    result: Any = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise TypeError(_OLD_API)
    return Start(result[0], read_mask(env, result[1]) if masks else None)


def step_env(env: gymnasium.Env, action: Any, masks: bool = False) -> Outcome:
    result: Any = env.step(action)
    if len(result) != 5:
        raise TypeError(_OLD_API)
    obs, reward, terminated, truncated, info = result
    mask = read_mask(env, info, terminated) if masks else None
    return Outcome(obs, finite_reward(reward), bool(terminated), bool(truncated), mask)
