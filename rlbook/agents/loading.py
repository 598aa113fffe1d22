"""From a checkpoint file back to an agent."""

from typing import Any

import torch

from rlbook.agents.a2c import A2C
from rlbook.agents.a3c import A3C
from rlbook.agents.apex import ApeX
from rlbook.agents.base import Agent
from rlbook.agents.bdq import BDQ
from rlbook.agents.c51 import C51
from rlbook.agents.config import settings_from_plain
from rlbook.agents.dqfd import DQfD
from rlbook.agents.dqn import DQN
from rlbook.agents.fqf import FQF
from rlbook.agents.iqn import IQN
from rlbook.agents.ppo import PPO, RecurrentPPO
from rlbook.agents.qrdqn import QRDQN
from rlbook.agents.recurrent_sac import RecurrentSAC
from rlbook.agents.reinforce import REINFORCE
from rlbook.agents.sac import SAC
from rlbook.agents.saving import require_spaces
from rlbook.agents.soft_q import MunchausenDQN, SoftQ
from rlbook.experience.environments import EnvSource, env_maker
from rlbook.training.checkpoint import FilePath, read_checkpoint
from rlbook.training.plain_spaces import space_from_plain

AGENTS: dict[str, type[Agent]] = {
    kind.__name__: kind
    for kind in (
        DQN,
        C51,
        QRDQN,
        IQN,
        FQF,
        SoftQ,
        MunchausenDQN,
        DQfD,
        BDQ,
        ApeX,
        REINFORCE,
        A2C,
        A3C,
        PPO,
        RecurrentPPO,
        SAC,
        RecurrentSAC,
    )
}


def load(
    path: FilePath, env: EnvSource | None = None, *, device: torch.device | str = "cpu", **overrides: Any
) -> Agent:
    """The agent that `save` wrote. It can always act.

    Args:
        path: The checkpoint.
        env: Needed to learn or evaluate, unless the agent was made from an environment's id.
        device: Where to put it, wherever it was trained.
        overrides: Settings to change, such as a larger `total_steps`.
    """
    return from_checkpoint(read_checkpoint(path), path, env, device, overrides)


def from_checkpoint(
    checkpoint: dict[str, Any],
    path: FilePath,
    env: EnvSource | None,
    device: torch.device | str,
    overrides: dict[str, Any],
) -> Agent:
    """`load`, for a checkpoint that has been read."""
    if checkpoint["custom"]:
        raise ValueError(
            f"{path} holds a {checkpoint['agent']} with its author's own class or network: "
            "build that agent, then call its restore(path)"
        )
    if checkpoint["agent"] not in AGENTS:
        raise ValueError(f"{path} holds a {checkpoint['agent']}, which this version of rlbook does not have")
    observations, actions = map(space_from_plain, checkpoint["spaces"])
    settings = settings_from_plain(checkpoint["settings"]) | overrides
    agent = AGENTS[checkpoint["agent"]]((observations, actions), device=device, **settings)
    if env is not None:
        require_spaces(checkpoint, *(env if isinstance(env, tuple) else agent._attach(env)))
    elif checkpoint["env_id"]:
        # The env is not made yet, so that the agent can act where it is not installed.
        agent.env_id, agent._env_maker = checkpoint["env_id"], env_maker(checkpoint["env_id"])
    return agent.adopt(checkpoint, **overrides)
