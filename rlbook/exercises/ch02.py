"""Exercises of chapter 02, with their solutions."""

import numpy as np

from rlbook.exercises.checker import Exercise


def _all_returns(rewards: list[float], gamma: float) -> np.ndarray:
    returns = np.zeros(len(rewards))
    following = 0.0
    for t in reversed(range(len(rewards))):
        following = returns[t] = rewards[t] + gamma * following
    return returns


all_returns = Exercise(
    "Every return of an episode",
    _all_returns,
    [([0, 0, 8], 0.5), ([1, 2, 3, 4], 0.9), ([-1, -1, -1], 1.0), ([5, 7], 0.0), ([2.5], 0.9)],
    hint="Walk backwards from the end: each return is a reward plus γ times the next return.",
    mistakes={
        "The returns are in reverse order.": lambda r, g: _all_returns(r, g)[::-1],
        "The first reward of a return is not discounted.": lambda r, g: g * _all_returns(r, g),
        "Each return discounts from its own time, not from the start of the episode.": lambda r, g: (
            _all_returns(r, g) * g ** np.arange(len(r))
        ),
        "A return sums the rewards to come, not those so far.": lambda r, g: _all_returns(r[::-1], g)[::-1],
        "The returns are stored in an array of integers.": lambda r, g: _all_returns(r, g).astype(type(r[0])),
    },
)


def _bonus_prediction() -> tuple[float, bool, bool]:
    # In jumps every policy collects the bonus for ever: 2 / (1 − 0.9), so their order stays the same.
    # In the corridor a step now pays 1.9 and the goal 3. Pacing for ever is worth 19, and beats leaving.
    return 20, False, True


bonus_prediction = Exercise(
    "A bonus on every step",
    _bonus_prediction,
    hint="How many times does a policy collect the bonus? Can it change that number?",
    mistakes={
        "The bonus is collected on every step, not once.": lambda: (2, False, True),
        "Where episodes end, a policy can collect more bonuses by not ending.": lambda: (20, False, False),
        "In a world without endings, every policy gains the same amount.": lambda: (20, True, True),
    },
)


def _target(reward: float, next_value: float, terminated: bool, truncated: bool, gamma: float) -> float:
    return reward if terminated else reward + gamma * next_value


target = Exercise(
    "The end of an episode",
    _target,
    [(1.0, 4.0, ended, cut, 0.5) for ended in (False, True) for cut in (False, True)]
    + [(-2.0, 10.0, False, True, 0.9)],
    hint="There are two flags. Which one is a fact about the world, and which about our patience?",
    planted=lambda r, v, ended, cut, g: r if ended or cut else r + g * v,
    mistakes={
        "Nothing follows termination, whatever next_value holds.": lambda r, v, ended, cut, g: r + g * v,
        "It is termination that ends the future, not truncation.": lambda r, v, ended, cut, g: (
            r + g * v * (not cut)
        ),
        "The last reward still counts.": lambda r, v, ended, cut, g: (r + g * v) * (not ended),
        "A goal reached on the last allowed step is still an ending.": lambda r, v, ended, cut, g: (
            r if ended and not cut else r + g * v
        ),
    },
)


def _solve_q(p: np.ndarray, r: np.ndarray, policy: np.ndarray, gamma: float) -> np.ndarray:
    # The chance that the pair (s, a) is followed by the pair (s', a'), as an [S × A, S × A] matrix.
    pair_to_pair = (p[:, :, :, None] * policy).reshape(r.size, r.size)
    return np.linalg.solve(np.eye(r.size) - gamma * pair_to_pair, r.ravel()).reshape(r.shape)


def _solve_chain(chain: np.ndarray, r: np.ndarray, gamma: float) -> np.ndarray:
    return np.linalg.solve(np.eye(r.size) - gamma * chain.reshape(r.size, -1), r.ravel()).reshape(r.shape)


def _random_problem(states: int, actions: int, gamma: float) -> tuple:
    rng = np.random.default_rng(states)
    p = rng.multinomial(10, np.full(states, 1 / states), (states, actions)) / 10
    policy = rng.dirichlet(np.ones(actions), states)
    return p, rng.integers(-3, 4, (states, actions)).astype(float), policy, gamma


solve_q = Exercise(
    "The Bellman equation for action values",
    _solve_q,
    [_random_problem(2, 2, 0.5), _random_problem(3, 2, 0.9), _random_problem(4, 3, 0.99)],
    hint="Treat each (state, action) pair as one state of a larger chain. From (s, a), the chance of "
    "reaching (s', a') is p[s, a, s'] × policy[s', a'].",
    mistakes={
        "These are state values: the first action is given, not drawn from the policy.": lambda p, r, pi, g: (
            pi * _solve_q(p, r, pi, g)
        ).sum(axis=1),
        "Later actions follow the policy; they are not equally likely.": lambda p, r, pi, g: _solve_q(
            p, r, np.full_like(pi, 1 / pi.shape[1]), g
        ),
        "The next action is chosen in the next state: policy[s', a'].": lambda p, r, pi, g: _solve_chain(
            p[:, :, :, None] * pi[:, None, None, :], r, g
        ),
        "The matrix is transposed: rows are the pairs that are left.": lambda p, r, pi, g: _solve_chain(
            (p[:, :, :, None] * pi).transpose(2, 3, 0, 1), r, g
        ),
        "Only the first action is fixed; it is not repeated for ever.": lambda p, r, pi, g: np.transpose(
            [np.linalg.solve(np.eye(len(p)) - g * p[:, a], r[:, a]) for a in range(r.shape[1])]
        ),
    },
)
