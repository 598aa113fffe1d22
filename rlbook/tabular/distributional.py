"""The whole distribution of a policy's return, by dynamic programming on a fine grid (Rowland and others, 2018)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rlbook import checks
from rlbook.return_distribution import ReturnDistribution
from rlbook.tabular.convert import Problem, as_mdp
from rlbook.tabular.dp import MAX_SWEEPS, evaluate_policy
from rlbook.tabular.mdp import MDP
from rlbook.tabular.policies import read_policy

MAX_ENTRIES = 10_000_000  # of outcomes × atoms, which take about 100 bytes each


class _Outcomes(NamedTuple):
    """All that can happen in one step under a policy, in order of state: each [K]. An ending has discount 0."""

    state: np.ndarray
    chance: np.ndarray
    reward: np.ndarray
    discount: np.ndarray
    next_state: np.ndarray


def evaluate_distribution(
    env: Problem,
    policy: ArrayLike,
    gamma: float,
    *,
    n_atoms: int | None = None,
    v_min: float | None = None,
    v_max: float | None = None,
) -> ReturnDistribution:
    """The distribution of the return from each state under a policy, [S] of them.

    Returns are held on evenly spaced atoms. If those cover every possible return, the means are exact, and each
    distribution is within spacing / (2 (1 − γ)) of the truth in Wasserstein-1 distance.

    Args:
        env: An MDP, or an environment with a table. Its time limit is ignored.
        policy: Probabilities [S, A], or actions [S].
        gamma: The discount. At 1, a policy that may never end is an error.
        n_atoms: How many atoms, by default 2,001. Times the policy's count of outcomes, at most 10 million.
        v_min: The lowest atom, to which a lower return from any state is clipped. By default, the worst possible.
        v_max: The same for the highest.
    """
    mdp, gamma = as_mdp(env), checks.fraction("gamma", gamma)
    outcomes = _outcomes(mdp, policy, gamma)
    has_default_atoms = n_atoms is None and v_min is None and v_max is None
    n_atoms = checks.count("n_atoms", 2001 if n_atoms is None else n_atoms, least=2)
    if len(outcomes.state) * n_atoms > MAX_ENTRIES:
        raise ValueError(
            f"{len(outcomes.state):,} outcomes times {n_atoms:,} atoms is over {MAX_ENTRIES:,}: lower n_atoms"
        )
    if gamma == 1:
        evaluate_policy(mdp, policy, gamma)  # raises if an episode may never end
    low = _extreme(outcomes, np.minimum, "v_min") if v_min is None else checks.number("v_min", v_min)
    high = _extreme(outcomes, np.maximum, "v_max") if v_max is None else checks.number("v_max", v_max)
    if low == high and v_max is None:
        high += 1  # every return is the same
    if low >= high:
        raise ValueError(f"v_min must be below v_max, but they are {low:g} and {high:g}")

    atoms = np.linspace(low, high, n_atoms)
    if has_default_atoms:
        _refuse_coarse(outcomes, atoms)
    backup, chances = _backup(outcomes, atoms), np.full(mdp.n_states * n_atoms, 1 / n_atoms)
    for _ in range(MAX_SWEEPS):
        old, chances = chances, backup @ chances
        if np.abs(chances - old).max() < 1e-13:
            return ReturnDistribution(atoms, chances.reshape(-1, n_atoms))
    raise ValueError(f"the distributions have not settled after {MAX_SWEEPS:,} sweeps: lower gamma")


def _outcomes(mdp: MDP, policy: ArrayLike, gamma: float) -> _Outcomes:
    table = read_policy(policy, mdp.terminal, mdp.allowed)
    if mdp.reward_std[table > 0].any():
        raise ValueError("this MDP adds Gaussian noise to its rewards, so its returns have no bounds")
    pair = np.repeat(np.arange(table.size), np.diff(mdp.first))
    chance = table.ravel()[pair] * mdp.probability
    columns = pair // mdp.n_actions, chance, mdp.reward, gamma * ~mdp.terminated, mdp.next_state
    return _Outcomes(*(column[chance > 0] for column in columns))


def _extreme(outcomes: _Outcomes, pick: np.ufunc, name: str) -> float:
    """The worst or best return from any state: value iteration, with luck making the choices."""
    first = np.flatnonzero(np.diff(outcomes.state, prepend=-1))
    values = np.zeros(len(first))
    # Undiscounted, a path with no loop is shorter than the number of states.
    for _ in range(len(first) + 1 if outcomes.discount.max() == 1 else MAX_SWEEPS):
        old, values = (
            values,
            pick.reduceat(outcomes.reward + outcomes.discount * values[outcomes.next_state], first),
        )
        if np.allclose(values, old, rtol=1e-13, atol=0):
            return float(pick.reduce(values))
    raise ValueError(f"returns have no bound, as a loop can be repeated any number of times: give {name}")


def _refuse_coarse(outcomes: _Outcomes, atoms: np.ndarray) -> None:
    """The worst possible return can be far below any likely one, and the means stay right however bad the blur."""
    paid = outcomes.reward != 0
    if paid.any():
        typical = np.quantile(
            abs(outcomes.reward[paid]), 0.5, weights=outcomes.chance[paid], method="inverted_cdf"
        )
        if (spacing := atoms[1] - atoms[0]) > typical:
            raise ValueError(
                f"the atoms are {spacing:.2g} apart and a typical reward is {typical:.2g}, so the distributions would "
                f"be blurred. Give more atoms, or a narrower range than v_min={atoms[0]:.4g} and v_max={atoms[-1]:.4g}"
            )


def _backup(outcomes: _Outcomes, atoms: np.ndarray) -> sparse.csr_array:
    """The distributional Bellman equation and the projection as one linear map, sparse [S × N, S × N]."""
    state, chance, reward, discount, next_state = (column[:, None] for column in outcomes)
    size = len(atoms)
    place = np.interp(reward + discount * atoms, atoms, np.arange(size))  # [K, N], in atoms from the lowest
    below = np.minimum(place.astype(int), size - 2)
    rows, columns = state * size + below, next_state.astype(int) * size + np.arange(size)
    shares = np.concatenate([chance * (below + 1 - place), chance * (place - below)]).ravel()
    places = np.concatenate([rows, rows + 1]).ravel(), np.concatenate([columns, columns]).ravel()
    return sparse.csr_array((shares, places), shape=2 * [(outcomes.state[-1] + 1) * size])
