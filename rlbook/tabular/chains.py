"""Where a policy can lead."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from rlbook.tabular.mdp import MDP


def follow(mdp: MDP, policy: np.ndarray) -> sparse.csr_array:
    """The chance of going from each state to each other without ending, sparse [S, S]."""
    rows = np.arange(0, policy.size + 1, mdp.n_actions)
    choose = sparse.csr_array((policy.ravel(), np.arange(policy.size), rows))  # [S, S × A]
    return choose @ mdp.continuation


def can_end(mdp: MDP, policy: np.ndarray) -> np.ndarray:
    """The states [S] from which a policy [S, A] has some chance of ending the episode."""
    last_states = np.flatnonzero((policy * mdp.expect(mdp.terminated)).sum(axis=1) > 0)
    backwards = sparse.csr_matrix(follow(mdp, policy).T)
    backwards.eliminate_zeros()  # a stored 0 would count as an edge
    return np.isfinite(dijkstra(backwards, indices=last_states, min_only=True))


def can_loop(mdp: MDP, chosen: np.ndarray) -> np.ndarray:
    """The states [S] from which some choice among the chosen actions [S, A] never ends the episode."""
    inside = ~mdp.terminal
    while True:
        leaves = mdp.expect(mdp.terminated | ~inside[mdp.next_state]) > 0
        stays = inside & (chosen & ~leaves).any(axis=1)
        if (stays == inside).all():
            return inside
        inside = stays
