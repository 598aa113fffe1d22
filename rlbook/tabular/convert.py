"""From a Gymnasium environment to its table, when the table can be trusted."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from gridworld.env import GridWorld
from gridworld.interop import time_limit, wrappers_of
from gridworld.model import Model
from rlbook.tabular.mdp import MDP, check_outcomes

Problem = MDP | gymnasium.Env

_HARMLESS_WRAPPERS = (TimeLimit, OrderEnforcing, PassiveEnvChecker)


def as_mdp(env: Problem) -> MDP:
    """The table of a GridWorld, or of a Gymnasium env with `P`. An MDP is returned as it is.

    Raises ValueError if the env has no table, or has a wrapper that might make the table untrue.
    """
    if isinstance(env, MDP):
        return env
    if reason := why_no_table(env):
        raise ValueError(f"this needs the environment's exact model, but {reason}")
    inner = env.unwrapped
    return MDP.from_model(
        inner.model if isinstance(inner, GridWorld) else _read_table(inner), time_limit(env)
    )


def why_no_table(env: gymnasium.Env) -> str | None:
    """The reason that `env.P` cannot stand in for stepping the env, or None if it can."""
    if wrapper := meddling_wrapper(env):
        return (
            f"its {wrapper} wrapper may change what P describes. "
            "Pass env.unwrapped to solve the environment without it"
        )
    inner = env.unwrapped
    if isinstance(inner, GridWorld):
        return None
    if not hasattr(inner, "P"):
        return f"{type(inner).__name__} has no table P"
    if not all(
        isinstance(s, Discrete) and s.start == 0 for s in (inner.observation_space, inner.action_space)
    ):
        return "its states and actions are not Discrete spaces that count from 0"
    if getattr(inner, "fickle_passenger", False):
        return "Taxi's P leaves out the fickle passenger"
    return None


def meddling_wrapper(env: gymnasium.Env) -> str | None:
    """The name of a wrapper that could change the env's states, actions or rewards, if it has one."""
    if not isinstance(env, gymnasium.Env):
        raise TypeError(f"expected an MDP or a Gymnasium env, as gymnasium.make returns, not {env!r:.60}")
    return next((type(w).__name__ for w in wrappers_of(env) if type(w) not in _HARMLESS_WRAPPERS), None)


def _read_table(env: Any) -> Model:
    """Toy-text `P[state][action] = [(probability, next state, reward, terminated), …]` as arrays."""
    n_states, n_actions = int(env.observation_space.n), int(env.action_space.n)
    pairs = [_possible_outcomes(env.P, state, action) for state, action in np.ndindex(n_states, n_actions)]
    first = np.cumsum([0, *map(len, pairs)], dtype=np.int32)
    probability, next_state, reward, terminated = np.concatenate(pairs).T.copy()
    state = np.repeat(np.arange(n_states), np.diff(first[::n_actions]))
    acts = (next_state != state) | (reward != 0) | (terminated == 0)
    model = Model(
        first,
        probability,
        next_state.astype(np.int32),
        reward,
        terminated.astype(bool),
        start=np.array(getattr(env, "initial_state_distrib", np.full(n_states, 1 / n_states)), float),
        terminal=np.bincount(state, acts, n_states) == 0,
    )
    check_outcomes(model)
    return model


def _possible_outcomes(table: Any, state: int, action: int) -> np.ndarray:
    try:
        outcomes = np.array([tuple(outcome) for outcome in table[state][action]], float)
        outcomes = outcomes.reshape(len(outcomes), 4)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"P[{state}][{action}] must be a list of (probability, next state, reward, terminated)"
        ) from error
    return outcomes[outcomes[:, 0] != 0]
