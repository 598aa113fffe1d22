"""Dynamic programming: exact answers from a known model (Sutton and Barto, chapter 4)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.special import softmax

from rlbook import checks
from rlbook.tabular.chains import can_end, follow
from rlbook.tabular.convert import Problem, as_mdp
from rlbook.tabular.faint import may_hide_gaps, solve_finely
from rlbook.tabular.mdp import MDP
from rlbook.tabular.policies import TIE, greedy_policy, read_policy, share

MAX_SWEEPS = 200_000
TOLERANCE = 1e-13


@dataclass(frozen=True, eq=False)
class Solution:
    """What a solver found.

    Attributes:
        values: [S].
        q: One step of lookahead from `values`, [S, A].
        policy: Greedy for `q`, with ties shared, or in soft value iteration its softmax, [S, A]. Very far
            from any reward, it can tell apart actions whose `q` round to the same number.
        iterations: Sweeps of value iteration, or evaluations of policy iteration.
    """

    values: np.ndarray
    q: np.ndarray
    policy: np.ndarray
    iterations: int


def random_policy(env: Problem) -> np.ndarray:
    """The policy that picks each allowed action equally often, [S, A]."""
    return share(as_mdp(env).allowed)


def action_values(env: Problem, values: ArrayLike, gamma: float) -> np.ndarray:
    """One step of lookahead, q(s, a) = E[R + γ v(S')]: [S] to [S, A]."""
    mdp, values = as_mdp(env), np.asarray(values, float)
    if values.shape != (mdp.n_states,):
        raise ValueError(f"values must have shape {(mdp.n_states,)}, but has shape {values.shape}")
    future = (mdp.continuation @ values).reshape(mdp.allowed.shape)
    return np.where(mdp.allowed, mdp.expected_reward + checks.fraction("gamma", gamma) * future, -np.inf)


def evaluate_policy(
    env: Problem,
    policy: ArrayLike,
    gamma: float,
    *,
    method: Literal["exact", "iterative"] = "exact",
    sweeps: int | None = None,
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    """The value of each state under a policy, [S].

    Args:
        env: An MDP, or an environment with a table. Its time limit is ignored.
        policy: Probabilities [S, A], or actions [S].
        gamma: The discount. At 1, a policy that may never end is an error.
        method: Solve the Bellman equations at once, or apply them from zeros until nothing changes.
        sweeps: Apply them at most this many times. Implies "iterative".
        tolerance: Iteration stops when no value moves by more than this fraction of the largest.
    """
    mdp, gamma = as_mdp(env), checks.fraction("gamma", gamma)
    if method not in ("exact", "iterative"):
        raise ValueError(f'method must be "exact" or "iterative", not {method!r}')
    policy = read_policy(policy, mdp.terminal, mdp.allowed)
    if gamma == 1 and sweeps is None:
        _require_ending(mdp, policy, "this policy never ends the episode")
    chain, reward = follow(mdp, policy), (policy * mdp.expected_reward).sum(axis=1)
    if method == "exact" and sweeps is None:
        return np.asarray(spsolve(sparse.eye_array(mdp.n_states, format="csc") - gamma * chain, reward)) + 0.0
    return _iterate(lambda values: reward + gamma * (chain @ values), mdp.n_states, sweeps, tolerance)[0]


def policy_iteration(env: Problem, gamma: float, *, policy: ArrayLike | None = None) -> Solution:
    """Evaluate exactly, improve, and repeat, starting from `policy` or the random policy.

    At γ = 1, the result is the best of the policies that end the episode.
    """
    mdp = as_mdp(env)
    policy = read_policy(policy, mdp.terminal, mdp.allowed)
    iterations = 0
    while True:
        values = evaluate_policy(mdp, policy, gamma)
        q = action_values(mdp, values, gamma)
        iterations += 1
        # Change only where there is a real gain, or rounding would swap tied actions for ever.
        improves = q.max(axis=1) > values + TIE * np.abs(q[mdp.allowed]).max()
        if not improves.any():
            return _sharpened(Solution(values, q, greedy_policy(q), iterations), mdp, gamma)
        policy[improves] = greedy_policy(q)[improves]
        if gamma == 1:
            _require_ending(mdp, policy, "the best policy collects reward for ever")


def value_iteration(
    env: Problem, gamma: float, *, sweeps: int | None = None, tolerance: float = TOLERANCE
) -> Solution:
    """Apply the Bellman optimality equation to every state at once, from zeros, until nothing changes.

    Args:
        env: An MDP, or an environment with a table. Its time limit is ignored.
        gamma: The discount. At 1, it is an error if the best policy never ends.
        sweeps: Stop after at most this many sweeps.
        tolerance: Stop when no value moves by more than this fraction of the largest.
    """
    mdp, gamma = as_mdp(env), checks.fraction("gamma", gamma)
    must_end = gamma == 1 and sweeps is None
    if must_end:
        _require_ending(mdp, share(mdp.allowed), "no policy ends the episode")
        if (mdp.reward[~mdp.terminated] > 0).any():
            policy_iteration(mdp, gamma)  # raises on a loop that pays, where sweeps would never settle
    values, done = _iterate(
        lambda v: action_values(mdp, v, gamma).max(axis=1), mdp.n_states, sweeps, tolerance
    )
    q = action_values(mdp, values, gamma)
    policy = greedy_policy(q)
    if must_end:
        _require_ending(mdp, policy, "the best policy never ends the episode")
    solution = Solution(values, q, policy, done)
    return _sharpened(solution, mdp, gamma) if sweeps is None and tolerance <= TOLERANCE else solution


def soft_value_iteration(
    env: Problem, gamma: float, temperature: float, *, sweeps: int | None = None, tolerance: float = TOLERANCE
) -> Solution:
    """Value iteration for an agent that is also paid `temperature` times its policy's entropy at every step.

    The maximum becomes α log Σ exp(q / α), and the policy is the softmax of q / α. Terminal states are worth 0.
    The other arguments are those of `value_iteration`.
    """
    mdp, alpha = as_mdp(env), checks.positive("temperature", temperature)

    def backup(values: np.ndarray) -> np.ndarray:
        soft_maximum = np.logaddexp.reduce(action_values(mdp, values, gamma) / alpha, axis=1)
        return np.where(mdp.terminal, 0, alpha * soft_maximum)

    values, done = _iterate(backup, mdp.n_states, sweeps, tolerance)
    q = action_values(mdp, values, gamma)
    return Solution(values, q, softmax(q / alpha, axis=1), done)


def _sharpened(solution: Solution, mdp: MDP, gamma: float) -> Solution:
    """The solution, worked out more finely if its ties may be only gaps that are too small for it to see."""
    if not may_hide_gaps(mdp, solution.q, gamma):
        return solution
    values, policy = solve_finely(mdp, solution.policy, gamma, MAX_SWEEPS)
    return Solution(values, action_values(mdp, values, gamma), policy, solution.iterations)


def _iterate(
    backup: Callable[[np.ndarray], np.ndarray], n_states: int, sweeps: int | None, tolerance: float
) -> tuple[np.ndarray, int]:
    """Apply `backup` from zeros until it settles. Returns the values and the number of sweeps."""
    limit = MAX_SWEEPS if sweeps is None else checks.count("sweeps", sweeps, least=0)
    tolerance = checks.fraction("tolerance", tolerance)
    values = np.zeros(n_states)
    for sweep in range(1, limit + 1):
        old, values = values, backup(values)
        if np.abs(values - old).max() <= tolerance * np.abs(values).max():
            return values, sweep
    if sweeps is None:
        raise ValueError(
            f"the values have not settled after {MAX_SWEEPS:,} sweeps: "
            "lower gamma, or use policy_iteration or exact evaluation, which do not sweep"
        )
    return values, limit


def _require_ending(mdp: MDP, policy: np.ndarray, problem: str) -> None:
    """In a finite MDP an episode surely ends if an ending can be reached from every state."""
    ends = can_end(mdp, policy)
    if not ends.all():
        raise ValueError(
            f"with gamma=1, {problem} from state {ends.argmin()}, so the return has no end: "
            "use a gamma below 1"
        )
