"""What each loss is given. The names and their order are DI-engine's, so that its callers work here.

B is the batch, A the actions, n the steps, and N the atoms or quantiles. Only the first field of a tuple
receives gradient. `weight` is each sample's importance weight: None, a number, [], [1] or [B].
"""

from typing import NamedTuple

from torch import Tensor

from rlbook.td.di_engine.inputs import Weight


class q_1step_td_data(NamedTuple):
    """One step: Q tables [B, A]; actions, reward and done [B]."""

    q: Tensor
    next_q: Tensor
    act: Tensor
    next_act: Tensor
    reward: Tensor
    done: Tensor
    weight: Weight


class q_nstep_td_data(NamedTuple):
    """n steps: Q tables [B, A], actions and done [B], reward [n, B].

    With D branches, the tables are [B, D, A] and the actions [B, D].
    """

    q: Tensor
    next_n_q: Tensor
    action: Tensor
    next_n_action: Tensor
    reward: Tensor
    done: Tensor
    weight: Weight


class m_q_1step_td_data(NamedTuple):
    """One step of Munchausen DQN: Q tables [B, A]; act, reward and done [B].

    The target network gives both `target_q`, for this state, and `next_q`, for the next.
    """

    q: Tensor
    target_q: Tensor
    next_q: Tensor
    act: Tensor
    reward: Tensor
    done: Tensor
    weight: Weight


class dqfd_nstep_td_data(NamedTuple):
    """n steps and their first step, for DQfD: Q tables [B, A], reward [n, B], the rest [B].

    The fields that end in `one_step` describe the state after one step. `is_expert` is 1 for a demonstration.
    """

    q: Tensor
    next_n_q: Tensor
    action: Tensor
    next_n_action: Tensor
    reward: Tensor
    done: Tensor
    done_one_step: Tensor
    weight: Weight
    new_n_q_one_step: Tensor
    next_n_action_one_step: Tensor
    is_expert: Tensor


class v_1step_td_data(NamedTuple):
    """One step: values [B], or [B, G] for G agents; reward and done [B]. A done of None ends nothing."""

    v: Tensor
    next_v: Tensor
    reward: Tensor
    done: Tensor | None
    weight: Weight


class v_nstep_td_data(NamedTuple):
    """n steps: values and done [B], reward [n, B]. `value_gamma`, unless None, stands in for γⁿ."""

    v: Tensor
    next_n_v: Tensor
    reward: Tensor
    done: Tensor
    weight: Weight
    value_gamma: Tensor | float | None


class td_lambda_data(NamedTuple):
    """T steps within one episode: value [T + 1, B], reward [T, B]. Here weight may also be [T, B]."""

    value: Tensor
    reward: Tensor
    weight: Weight


class dist_1step_td_data(NamedTuple):
    """One step: probabilities [B, A, N]; actions, reward and done [B].

    With G agents, the probabilities are [B, G, A, N] and the actions [B, G].
    """

    dist: Tensor
    next_dist: Tensor
    act: Tensor
    next_act: Tensor
    reward: Tensor
    done: Tensor
    weight: Weight


class dist_nstep_td_data(NamedTuple):
    """n steps: as `dist_1step_td_data`, with reward [n, B]."""

    dist: Tensor
    next_n_dist: Tensor
    act: Tensor
    next_n_act: Tensor
    reward: Tensor
    done: Tensor
    weight: Weight


class qrdqn_nstep_td_data(NamedTuple):
    """n steps of QR-DQN: q [B, A, N], next_n_q [B, A, N′], actions and done [B], reward [n, B].

    `tau` holds the levels of q's quantiles, [B, N, 1] or [N], or is the int N for evenly spaced ones.
    """

    q: Tensor
    next_n_q: Tensor
    action: Tensor
    next_n_action: Tensor
    reward: Tensor
    done: Tensor
    tau: Tensor | int
    weight: Weight


class iqn_nstep_td_data(NamedTuple):
    """n steps of IQN: q [N, B, A], next_n_q [N′, B, A], actions and done [B], reward [n, B].

    `replay_quantiles` holds the levels of q's quantiles, [N, B, 1] or flattened to [N·B, 1].
    """

    q: Tensor
    next_n_q: Tensor
    action: Tensor
    next_n_action: Tensor
    reward: Tensor
    done: Tensor
    replay_quantiles: Tensor
    weight: Weight


class fqf_nstep_td_data(NamedTuple):
    """n steps of FQF: q [B, N, A], next_n_q [B, N′, A], actions and done [B], reward [n, B].

    `quantiles_hats` holds the levels of q's quantiles, [B, N].
    """

    q: Tensor
    next_n_q: Tensor
    action: Tensor
    next_n_action: Tensor
    reward: Tensor
    done: Tensor
    quantiles_hats: Tensor
    weight: Weight
