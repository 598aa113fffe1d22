"""Temporal-difference losses in PyTorch, and the small functions that they are built from.

The losses and their data tuples have DI-engine's names and signatures. See docs/losses.md.
"""

from rlbook.td.categorical import project_distribution
from rlbook.td.di_engine.categorical import dist_1step_td_error, dist_nstep_td_error
from rlbook.td.di_engine.data import (
    dist_1step_td_data,
    dist_nstep_td_data,
    dqfd_nstep_td_data,
    fqf_nstep_td_data,
    iqn_nstep_td_data,
    m_q_1step_td_data,
    q_1step_td_data,
    q_nstep_td_data,
    qrdqn_nstep_td_data,
    td_lambda_data,
    v_1step_td_data,
    v_nstep_td_data,
)
from rlbook.td.di_engine.quantile import fqf_nstep_td_error, iqn_nstep_td_error, qrdqn_nstep_td_error
from rlbook.td.di_engine.scalar import (
    bdq_nstep_td_error,
    dqfd_nstep_td_error,
    m_q_1step_td_error,
    q_1step_td_error,
    q_nstep_sql_td_error,
    q_nstep_td_error,
    q_nstep_td_error_with_rescale,
    td_lambda_error,
    v_1step_td_error,
    v_nstep_td_error,
)
from rlbook.td.di_engine.shapes import shape_fn_dntd, shape_fn_qntd, shape_fn_qntd_rescale, shape_fn_td_lambda
from rlbook.td.margin import margin_loss
from rlbook.td.quantile import fraction_loss, quantile_huber
from rlbook.td.targets import (
    pick,
    pick_vector,
    rescale,
    reward_and_discount,
    soft_value,
    td_target,
    unrescale,
)

__all__ = [
    "bdq_nstep_td_error",
    "dist_1step_td_data",
    "dist_1step_td_error",
    "dist_nstep_td_data",
    "dist_nstep_td_error",
    "dqfd_nstep_td_data",
    "dqfd_nstep_td_error",
    "fqf_nstep_td_data",
    "fqf_nstep_td_error",
    "fraction_loss",
    "iqn_nstep_td_data",
    "iqn_nstep_td_error",
    "m_q_1step_td_data",
    "m_q_1step_td_error",
    "margin_loss",
    "pick",
    "pick_vector",
    "project_distribution",
    "q_1step_td_data",
    "q_1step_td_error",
    "q_nstep_sql_td_error",
    "q_nstep_td_data",
    "q_nstep_td_error",
    "q_nstep_td_error_with_rescale",
    "qrdqn_nstep_td_data",
    "qrdqn_nstep_td_error",
    "quantile_huber",
    "rescale",
    "reward_and_discount",
    "shape_fn_dntd",
    "shape_fn_qntd",
    "shape_fn_qntd_rescale",
    "shape_fn_td_lambda",
    "soft_value",
    "td_lambda_data",
    "td_lambda_error",
    "td_target",
    "unrescale",
    "v_1step_td_data",
    "v_1step_td_error",
    "v_nstep_td_data",
    "v_nstep_td_error",
]
