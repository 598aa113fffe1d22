"""Finding the best actions where the values that tell them apart are far below the others.

A goal 448 steps away is worth 0.9⁴⁴⁸ ≈ 10⁻²¹. float64 holds that number easily, but not its sum with the −1 that a
cost of 0.1 a step comes to. So the usual cost is taken out, and each state is solved to its own precision.
"""

import numpy as np

from rlbook.tabular.chains import can_end, can_loop
from rlbook.tabular.mdp import MDP
from rlbook.tabular.policies import TIE, share

NOISE = 1e-12  # relative to the values compared: a smaller gap may be a solver's rounding error
FAINT = 1e-6
LEAST = 1e-290  # float64 loses precision a little below this
LOST = (
    "at gamma={gamma:g}, float64 cannot tell the actions in state {state} apart, "
    "as the rewards that decide between them are too far away: use a gamma nearer to 1"
)


def may_hide_gaps(mdp: MDP, q: np.ndarray, gamma: float) -> bool:
    """Gaps shrink by γ with each step away from a reward. So if some are too small to see, others are just visible."""
    if not 0 < gamma < 1 or gamma ** (10 * mdp.n_states) > FAINT:
        return False
    gaps = (q.max(axis=1, keepdims=True) - q)[mdp.allowed]
    largest = np.abs(q[mdp.allowed]).max()
    return bool(((gaps > NOISE * largest) & (gaps < FAINT * largest)).any())


def solve_finely(mdp: MDP, policy: np.ndarray, gamma: float, sweeps: int) -> tuple[np.ndarray, np.ndarray]:
    """The best values [S] and policy [S, A], given a policy that is right where the gaps are plain."""
    usual = _usual_reward(mdp, policy)
    for_ever = usual / (1 - gamma)
    # Lowering every reward by the same amount, even after the episode's end, changes no action's rank.
    rewards = mdp.reward - usual - gamma * for_ever * mdp.terminated
    reward = np.where(mdp.allowed, mdp.expect(rewards), -np.inf)
    reward_size = mdp.expect(np.abs(rewards))

    def ahead(per_state: np.ndarray) -> np.ndarray:
        return gamma * (mdp.continuation @ per_state).reshape(reward.shape)

    # A value's size is what it would be if no rewards cancelled, and its rounding error is in proportion to that.
    values, size = np.zeros((2, mdp.n_states))
    for _ in range(sweeps):
        q, q_size = reward + ahead(values), reward_size + ahead(size)
        best = np.arange(mdp.n_states), q.argmax(axis=1)
        change = np.abs(q[best] - values)
        values, size = q[best], q_size[best]
        if (change <= NOISE / 10 * size).all():
            return np.where(mdp.terminal, 0.0, values + for_ever), _best_actions(mdp, q, q_size, gamma)
    raise ValueError(f"the values have not settled after {sweeps:,} sweeps: lower gamma")


def _usual_reward(mdp: MDP, policy: np.ndarray) -> float:
    """The commonest reward of the steps that the policy takes."""
    chances = np.repeat(policy.ravel(), np.diff(mdp.first)) * mdp.probability * ~mdp.terminated
    rewards, which = np.unique(mdp.reward, return_inverse=True)
    return float(rewards[np.bincount(which, chances).argmax()])


def _best_actions(mdp: MDP, q: np.ndarray, q_size: np.ndarray, gamma: float) -> np.ndarray:
    """The greedy policy, with ties shared. It raises if false ties might keep an agent from arriving."""
    size = np.take_along_axis(q_size, q.argmax(axis=1, keepdims=True), axis=1)
    gaps = (q.max(axis=1, keepdims=True) - q) / np.maximum(size, LEAST).clip(min=q_size)
    tied = gaps <= TIE
    is_fading = (tied & (gaps > NOISE)).any(axis=1)
    lost = (size[:, 0] > 0) & (size[:, 0] < LEAST)
    if is_fading.any():
        lost |= is_fading & (tied == mdp.allowed).all(axis=1)
        lost |= can_loop(mdp, tied) & can_end(mdp, share(tied))
    if lost.any():
        raise ValueError(LOST.format(gamma=gamma, state=lost.argmax()))
    return share(tied)
