"""What every learner does around its loop: check arguments, make tables, and watch for divergence."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gridworld.interop import time_limit
from rlbook import checks
from rlbook.tabular.convert import Problem, as_mdp, why_no_table
from rlbook.tabular.live import Live, table_shape
from rlbook.tabular.mdp import MDP
from rlbook.tabular.mountain_car import car_simulator
from rlbook.tabular.policies import read_policy
from rlbook.tabular.repeating import Schedule, check_size, generators, per_episode, run_compiled
from rlbook.tabular.results import ControlRuns, PredictionRuns
from rlbook.tabular.simulator import Log, table_simulator

DIVERGED = 1e6  # times the largest return seen or initial value: no honest estimate gets there


class Runner:
    """Sets up the tables for many runs of a learner on one problem, and runs it.

    Args:
        numbered: Whether the learner wants states as numbers, or observations as float arrays.
        change: After this many steps of each run, this other problem takes over.

    Attributes:
        allowed: [S, A].
        terminal: [S]. All False for a live environment, which does not say.
        experience: The returns, lengths and visits of all runs.
    """

    def __init__(
        self,
        env: Problem,
        episodes: int,
        runs: int,
        seed: int | None,
        *,
        numbered: bool = True,
        change: tuple[int, Problem] | None = None,
    ) -> None:
        self.episodes, self.runs, self.seed = (
            checks.count("episodes", episodes),
            checks.count("runs", runs),
            seed,
        )
        self.max_steps = (env.max_steps if isinstance(env, MDP) else time_limit(env)) or 0
        self.simulator: Callable[[np.random.Generator, Log], Any]
        if numbered and (change is not None or _has_table(env)):
            mdp = as_mdp(env)
            later = None if change is None else _checked_change(mdp, change)
            self.simulator, self.compiled = table_simulator(mdp, later), True
            self.allowed, self.terminal = mdp.allowed, mdp.terminal & (later[1].terminal if later else True)
        else:
            shape, car = table_shape(env, numbered), None if numbered else car_simulator(env)
            check_size("states × actions", shape[0] * shape[1])
            self.simulator, self.compiled = car or partial(Live, env, numbered), car is not None
            self.allowed, self.terminal = np.ones(shape, bool), np.zeros(shape[0], bool)
        check_size("runs × (states × actions + episodes)", self.runs * (self.allowed.size + self.episodes))
        self.experience = self.curves(), self.curves(int), np.zeros((self.runs, *self.allowed.shape), int)

    def curves(self, kind: type = float) -> np.ndarray:
        """Zeros, [runs, episodes]."""
        return np.zeros((self.runs, self.episodes), kind)

    def schedule(self, name: str, schedule: Schedule) -> np.ndarray:
        return per_episode(name, schedule, self.episodes)

    def policy(self, policy: ArrayLike | None) -> np.ndarray:
        return read_policy(policy, self.terminal, self.allowed)

    def initial_q(self, q0: ArrayLike) -> np.ndarray:
        """Each run's action values, [runs, S, A]: 0 in terminal states, −inf for missing actions."""
        q = checks.per_run("q0", q0, self.runs, self.allowed.shape, used=self.allowed)
        q[:, self.terminal], q[:, ~self.allowed] = 0.0, -np.inf
        return q

    def truth(self, truth: ArrayLike | None) -> np.ndarray:
        """The values that errors are measured from, NaN where they do not count: [S], or [0] for none."""
        if truth is None:
            return np.zeros(0)
        given = np.asarray(truth, float)
        if given.shape != self.terminal.shape:
            raise ValueError(f"truth must have shape {self.terminal.shape}, but has shape {given.shape}")
        return np.where(self.terminal, np.nan, given)

    def behaviour(self, policy: np.ndarray, behaviour: ArrayLike | None) -> np.ndarray:
        """A checked behaviour policy [S, A], which must try whatever `policy` might do."""
        table = self.policy(behaviour)
        if (missed := (policy > 0) & (table == 0)).any():
            state, action = np.argwhere(missed)[0]
            raise ValueError(
                f"the behaviour never takes action {action} in state {state}, but the policy does"
            )
        return table

    def predict(
        self, loop: Any, v0: ArrayLike, truth: ArrayLike | None, *settings: Any, diverges: str | None = None
    ) -> PredictionRuns:
        """Run `loop(sim, rng, values, errors, truth, *settings)`."""
        values, errors = checks.per_run("v0", v0, self.runs, self.terminal.shape), self.curves()
        values[:, self.terminal] = 0.0
        self.run(loop, [values, errors], self.truth(truth), *settings, diverges=diverges)
        return PredictionRuns(*self.experience, values, None if truth is None else errors)

    def run(self, loop: Any, tables: list[np.ndarray], *settings: Any, diverges: str | None = None) -> None:
        """Call `loop(sim, rng, *tables, *settings)` for each run, with that run's slice of each table.

        `tables[0]` is what is being learned. For a method that can blow it up, `diverges` names the
        likely cause, and turns that into an error.
        """
        stop, learned = np.zeros(1, bool), tables[0]
        exists = learned[0] != -np.inf
        scale = max(1.0, np.abs(learned[:, exists]).max(initial=0))

        def arguments(run: int, rng: np.random.Generator) -> tuple:
            returns, lengths, visits = (column[run] for column in self.experience)
            log = Log(returns, lengths, visits, np.array([-1, 0, 0]), self.max_steps, stop)
            return self.simulator(rng, log), rng, *(table[run] for table in tables), *settings

        calls = (arguments(run, rng) for run, rng in enumerate(generators(self.seed, self.runs)))
        if self.compiled:
            run_compiled(loop, calls, stop)
        else:
            with np.errstate(over="ignore", invalid="ignore"):  # reported below, with the cause
                for call in calls:
                    loop.py_func(*call)
        limit = DIVERGED * max(scale, np.abs(self.experience[0]).max())
        if diverges and not (sane := (np.abs(learned[:, exists]) < limit).all(axis=1)).all():
            raise ValueError(f"the estimates diverged in {np.sum(~sane)} of {self.runs} runs: {diverges}")


def control(
    loop: Any,
    env: Problem,
    episodes: int,
    runs: int,
    alpha: Schedule,
    epsilon: Schedule,
    gamma: float,
    q0: ArrayLike,
    seed: int | None,
    *extra: Any,
    diverges: str | None = None,
) -> ControlRuns:
    """Check a control method's arguments, and run `loop(sim, rng, q, alpha, epsilon, gamma, *extra)`."""
    runner = Runner(env, episodes, runs, seed)
    q = runner.initial_q(q0)
    rates = runner.schedule("alpha", alpha), runner.schedule("epsilon", epsilon)
    runner.run(loop, [q], *rates, checks.fraction("gamma", gamma), *extra, diverges=diverges)
    return ControlRuns(*runner.experience, q)


def predict(
    loop: Any,
    env: Problem,
    policy: ArrayLike | None,
    episodes: int,
    runs: int,
    alpha: Schedule,
    gamma: float,
    v0: ArrayLike,
    truth: ArrayLike | None,
    seed: int | None,
    *extra: Any,
    diverges: str | None = None,
) -> PredictionRuns:
    """The same for prediction: `loop(sim, rng, values, errors, truth, policy, alpha, gamma, *extra)`."""
    runner = Runner(env, episodes, runs, seed)
    given = runner.policy(policy), runner.schedule("alpha", alpha), checks.fraction("gamma", gamma)
    return runner.predict(loop, v0, truth, *given, *extra, diverges=diverges)


def _has_table(env: Problem) -> bool:
    return isinstance(env, MDP) or (
        why_no_table(env) is None and hasattr(env.unwrapped, "initial_state_distrib")
    )


def _checked_change(mdp: MDP, change: tuple[int, Problem]) -> tuple[int, MDP]:
    if not isinstance(change, tuple | list) or len(change) != 2:
        raise ValueError(f"change must be a pair (steps, environment), not {change!r:.60}")
    after = as_mdp(change[1])
    if not (np.array_equal(after.allowed, mdp.allowed) and np.array_equal(after.start, mdp.start)):
        raise ValueError("the changed world must have the same states, actions and starts")
    return checks.count("the step of the change", change[0], least=0), after
