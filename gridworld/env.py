"""GridWorld as a Gymnasium environment."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, Self

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from gridworld.actions import action_set
from gridworld.catalog import Settings, built_in
from gridworld.cells import Cell, custom_cells, reward_table
from gridworld.dynamics import Dynamics
from gridworld.layout import Layout
from gridworld.model import Model, TransitionTable
from gridworld.observations import OBSERVERS
from gridworld.parser import parse_map, read_map

if TYPE_CHECKING:
    from gridworld.view import View


class GridWorld(gymnasium.Env):
    """An agent on a grid of cells, with an exact model. docs/gridworld.md gives the rules in full.

    Args:
        name: A built-in map, one of `gridworld.MAPS`.
        obs: "index", "onehot", "xy", "image" or "window".
        actions: "compass", "king" or "turn-forward-jump".
        slip: The chance of moving sideways instead, half to each side.
        max_steps: Truncate episodes after this many steps. "map" is the built-in map's own limit, or
            200; None is no limit.
        render_mode: None, "ansi", "rgb_array" or "human".
        rewards: New values for any of step, bump, goal, hole, fire and cliff; or "rich" or "default".
        cells: Further kinds of cell, by symbol.
        wind: How many cells each column pushes the agent up.
        text: A map of your own, in place of `name`. See `from_text`.
        legend: How `text` names its cells: "default", "frozenlake" or "rlgraph".

    Attributes:
        shape: (rows, columns).
        n_states: rows × columns, walls included, times 4 if the agent has a heading.
        n_actions: The number of actions in the model.
        state: The agent's state, whatever it observes. None before the first reset.
    """

    metadata = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        name: str = "four-rooms",
        *,
        obs: str = "index",
        actions: str = "compass",
        slip: float = 0.0,
        max_steps: int | Literal["map"] | None = "map",
        render_mode: str | None = None,
        rewards: Mapping[str, float] | str | None = None,
        cells: Mapping[str, Cell] | None = None,
        wind: Sequence[int] | None = None,
        text: str | Iterable[str] | None = None,
        legend: str = "default",
    ) -> None:
        text, own = built_in(name) if text is None else (text, Settings())
        self.max_steps = own.max_steps if max_steps == "map" else max_steps
        self.slip = slip
        self.render_mode = render_mode
        self._check_settings(obs)

        custom = {**own.cells, **custom_cells(cells or {})}
        symbols = parse_map(text, legend, custom)
        wind = own.wind if wind is None else wind
        self.layout = Layout(symbols, reward_table(own.rewards, rewards), custom, wind)
        self.action_set = action_set(actions)
        self._observer = OBSERVERS[obs](self.layout, self.action_set.headings)

        self.shape = self.layout.shape
        self.n_states = symbols.size * self.action_set.headings
        self.n_actions = self.action_set.count
        self.observation_space = self._observer.space
        self.action_space = self.action_set.space
        self.state: int | None = None
        self._steps = 0
        self._terminated = False
        self._view: View | None = None

    def _check_settings(self, obs: str) -> None:
        if obs not in OBSERVERS:
            raise ValueError(f"unknown obs {obs!r}: choose from {list(OBSERVERS)}")
        if not isinstance(self.slip, Real) or not 0 <= float(self.slip) <= 1:
            raise ValueError(f"slip is a probability, from 0 to 1, not {self.slip!r}")
        if self.max_steps is not None and not (isinstance(self.max_steps, Integral) and self.max_steps > 0):
            raise ValueError(f"max_steps must be a whole number above 0, or None, not {self.max_steps!r}")
        if self.render_mode not in (None, *(modes := self.metadata["render_modes"])):
            raise ValueError(f"unknown render_mode {self.render_mode!r}: choose from {modes}")

    @classmethod
    def from_text(cls, text: str | Iterable[str], **settings: Any) -> Self:
        """A world from a map typed one row a line, or as a list of rows. Settings are GridWorld's."""
        return cls(text=text, **settings)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **settings: Any) -> Self:
        """A world from a UTF-8 map file. Settings are GridWorld's."""
        return cls(text=read_map(path), **settings)

    @cached_property
    def model(self) -> Model:
        """The exact model, as arrays. It is built when first needed."""
        return Dynamics(self.layout, self.action_set, float(self.slip)).model()

    @property
    def P(self) -> TransitionTable:
        """`P[state][action]` lists each (probability, next state, reward, terminated)."""
        return TransitionTable(self.model)

    @property
    def initial_state_distrib(self) -> np.ndarray:
        """The probability of starting in each state, [S]."""
        return self.model.start

    def locate(self, state: int) -> tuple[int, int, int]:
        """The (row, column, heading) of a state. The heading is 0 for an agent without one."""
        if not isinstance(state, int | np.integer) or not 0 <= state < self.n_states:
            raise ValueError(f"a state is a whole number from 0 to {self.n_states - 1}, not {state!r}")
        cell, heading = divmod(int(state), self.action_set.headings)
        return *divmod(cell, self.shape[1]), heading

    def observe(self, state: int) -> Any:
        """What the agent would see in a state."""
        return self._observer(*self.locate(state))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode at a start cell, or at `options["state"]`."""
        super().reset(seed=int(seed) if isinstance(seed, np.integer) else seed)
        state = (options or {}).get("state")
        if state is None:
            state = self.np_random.choice(self.layout.starts) * self.action_set.headings
        row, column, _ = self.locate(state)
        if self.model.terminal[state]:
            raise ValueError(f"an episode cannot start at ({row}, {column}): the agent cannot act there")
        self._steps = 0
        self._terminated = False
        return self._arrive(int(state))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Draw one of the model's outcomes. `info["state"]` is the state reached."""
        if self.state is None or self._terminated:
            raise ResetNeeded("no episode is under way: call reset() first, and again when an episode ends")
        outcomes = self.model.outcomes(self.state, self.action_set.number(action))
        chance = self.np_random.random()
        for outcome in outcomes[:-1]:
            chance -= outcome[0]
            if chance < 0:
                break
        else:
            outcome = outcomes[-1]
        _, state, reward, self._terminated = outcome
        self._steps += 1
        out_of_time = self.max_steps is not None and self._steps >= self.max_steps
        observation, info = self._arrive(state)
        return observation, reward, self._terminated, bool(out_of_time) and not self._terminated, info

    def _arrive(self, state: int) -> tuple[Any, dict[str, Any]]:
        self.state = state
        if self.render_mode == "human":
            self.render()
        return self.observe(state), {"state": state}

    def render(self) -> Any:
        """Text for "ansi", uint8 [height, width, 3] for "rgb_array", a window for "human"."""
        if self.render_mode is None:
            return gymnasium.logger.warn('nothing to render: make the env with, say, render_mode="ansi"')
        if self.state is None:
            raise ResetNeeded("call reset() before render()")
        row, column, heading = self.locate(self.state)
        has_heading = self.action_set.headings > 1
        if self.render_mode == "ansi":
            symbols = self.layout.symbols.copy()
            symbols[row, column] = "^>v<"[heading] if has_heading else "@"
            return "".join("".join(line) + "\n" for line in symbols)
        if self._view is None:
            from gridworld.view import View  # pygame is optional, and slow to import

            self._view = View(self.layout, has_heading)
        if self.render_mode == "rgb_array":
            return self._view.frame(row, column, heading)
        return self._view.show(row, column, heading, self.metadata["render_fps"])

    def close(self) -> None:
        if self._view is not None:
            self._view.close()
            self._view = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_view": None}  # pygame's surfaces cannot be pickled


def unwrap(env: gymnasium.Env) -> GridWorld:
    """The GridWorld inside any wrappers."""
    world = getattr(env, "unwrapped", env)
    if not isinstance(world, GridWorld):
        raise TypeError(f"expected a GridWorld, not {type(world).__name__}")
    return world
