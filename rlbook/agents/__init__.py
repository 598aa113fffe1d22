"""Deep agents, one file for each algorithm, and the bases for an algorithm of your own."""

from rlbook.agents.a2c import A2C
from rlbook.agents.a3c import A3C
from rlbook.agents.apex import ApeX
from rlbook.agents.bdq import BDQ
from rlbook.agents.c51 import C51
from rlbook.agents.common.agent import Agent
from rlbook.agents.common.alarms import TrainingWarning
from rlbook.agents.common.config import Config, scheduled, setting
from rlbook.agents.common.off_policy import OffPolicyAgent, OffPolicyConfig
from rlbook.agents.common.offline import OfflineAgent, OfflineConfig
from rlbook.agents.common.on_policy import OnPolicyAgent, OnPolicyConfig, Rollout
from rlbook.agents.common.policies import EpsilonGreedyPolicy, StochasticPolicy
from rlbook.agents.common.policy import Policy
from rlbook.agents.dqfd import DQfD
from rlbook.agents.dqn import DQN
from rlbook.agents.fqf import FQF
from rlbook.agents.iql import IQL
from rlbook.agents.iqn import IQN
from rlbook.agents.loading import load
from rlbook.agents.ppo import PPO
from rlbook.agents.pqn import PQN
from rlbook.agents.qrdqn import QRDQN
from rlbook.agents.recurrent_ppo import RecurrentPPO
from rlbook.agents.recurrent_sac import RecurrentSAC
from rlbook.agents.reinforce import REINFORCE
from rlbook.agents.sac import SAC
from rlbook.agents.soft_q import MunchausenDQN, SoftQ
from rlbook.agents.td3 import TD3
from rlbook.spaces.masks import count_actions

__all__ = [
    "A2C",
    "A3C",
    "BDQ",
    "C51",
    "DQN",
    "FQF",
    "IQL",
    "IQN",
    "PPO",
    "PQN",
    "QRDQN",
    "REINFORCE",
    "SAC",
    "TD3",
    "Agent",
    "ApeX",
    "Config",
    "DQfD",
    "EpsilonGreedyPolicy",
    "MunchausenDQN",
    "OffPolicyAgent",
    "OffPolicyConfig",
    "OfflineAgent",
    "OfflineConfig",
    "OnPolicyAgent",
    "OnPolicyConfig",
    "Policy",
    "RecurrentPPO",
    "RecurrentSAC",
    "Rollout",
    "SoftQ",
    "StochasticPolicy",
    "TrainingWarning",
    "count_actions",
    "load",
    "scheduled",
    "setting",
]
