from functools import partial

import gymnasium
import pytest
import torch
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import TransformAction

from rlbook import Demonstrations
from rlbook.agents.loading import AGENTS
from rlbook.envs import PROBES
from rlbook.experience.environments import env_maker
from rlbook.schedules import Linear

REPLAY = {
    "learning_starts": 16,
    "batch_size": 8,
    "target_update_interval": 12,
    "buffer_size": 100,
    "train_freq": 10,
}
# Settings with which each agent starts updating at once. A new agent must be added here to pass the contract.
QUICK = {
    **dict.fromkeys(["DQN", "QRDQN", "IQN", "FQF", "SoftQ", "MunchausenDQN", "BDQ"], REPLAY),
    "C51": {**REPLAY, "v_max": 50},
    "DQfD": {**REPLAY, "pretraining_updates": 5},
    "ApeX": {
        **{name: value for name, value in REPLAY.items() if name != "target_update_interval"},
        "n_envs": 2,
        "gradient_steps": 2,
        "target_every": 3,
    },
    "REINFORCE": {},
    "A2C": {"n_envs": 2, "n_steps": 5},
    "A3C": {"n_workers": 1, "n_steps": 10},  # test_a3c.py has the contract for several workers
    "PPO": {"n_envs": 2, "n_steps": 10, "n_epochs": 2, "batch_size": 8},
    "RecurrentPPO": {"n_envs": 2, "n_steps": 10, "n_epochs": 2, "batch_size": 8, "n_lstm_layers": 2},
    "SAC": {"learning_starts": 16, "batch_size": 8, "train_freq": 10, "buffer_size": 100},
    "TD3": {
        "learning_starts": 16,
        "batch_size": 8,
        "train_freq": 10,
        "buffer_size": 100,
        "gradient_steps": 2,
    },
    "PQN": {"n_envs": 2, "n_steps": 10, "n_epochs": 2, "batch_size": 8},
    "IQL": {"batch_size": 8},
    "RecurrentSAC": {
        "learning_starts": 16,
        "batch_size": 3,
        "train_freq": 10,
        "buffer_size": 100,
        "train_window": 5,
    },
}
VARIANTS = {
    **{name: (name, {}) for name in AGENTS},
    "DQN with everything": (
        "DQN",
        {
            "double": True,
            "dueling": True,
            "n_steps": 3,
            "prioritised": True,
            "rescale": True,
            "n_envs": 2,
            "tau": 0.5,
        },
    ),
    "A2C with an LSTM": ("A2C", {"lstm_hidden_size": 8, "distribution": "beta", "normalize_advantage": True}),
    "PPO with everything": (
        "PPO",
        {
            "norm_obs": True,
            "norm_reward": True,
            "reward_clip": 1,
            "clip_range": Linear(0.3, 0.1),
            "clip_range_vf": Linear(0.3, 0.1),
            "ent_coef": Linear(0.01, 0),
            "clip_per_dimension": True,
            "target_kl": 0.1,
            "distribution": "squashed",
            "state_dependent_std": True,
        },
    ),
}


def shown_random_play(kind, env, **settings):
    example = env_maker(env)()
    example.action_space.seed(0)
    return kind(env, Demonstrations.record(example, lambda obs: example.action_space.sample(), 2), **settings)


@pytest.fixture(params=VARIANTS)
def variant(request):
    return request.param


@pytest.fixture
def make(variant):
    """Each agent in turn, as a function of an env and further settings."""
    name, settings = VARIANTS[variant]
    kind = partial(shown_random_play, AGENTS[name]) if name in ("DQfD", "IQL") else AGENTS[name]
    return partial(kind, **{"hidden": (16,), "total_steps": 400, **QUICK[name], **settings})


@pytest.fixture
def cart_pole(variant, monkeypatch):
    """The id of CartPole, or for an agent that takes only Boxes, of one that is pushed by a number's sign."""
    if variant != "TD3":
        return "CartPole-v1"
    spec = EnvSpec(
        "PushedCartPole-v1",
        lambda: TransformAction(CartPoleEnv(), lambda push: int(push[0] > 0), spaces.Box(-1, 1)),
        max_episode_steps=500,
    )
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    return spec.id


@pytest.fixture
def weights():
    """A function from an agent to a copy of all its networks' weights, as one vector."""
    return lambda agent: torch.cat([tensor.detach().cpu().ravel() for tensor in agent.histograms().values()])


@pytest.fixture
def harder_probes(monkeypatch):
    """Leaves out the two probes of one state. Each is a special case of the next, and only narrows a fault down."""
    monkeypatch.setattr("rlbook.diagnosis.probing.PROBES", [probe for probe in PROBES if probe.n_states > 1])


class OneStep(gymnasium.Env):
    observation_space = spaces.Discrete(1)

    def __init__(self, action_space, pay):
        self.action_space, self.pay = action_space, pay

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert action in self.action_space
        return 0, float(self.pay(action)), True, False, {}


@pytest.fixture
def one_step():
    """`one_step(action_space, pay)` makes an env of one state, whose only step pays `pay(action)`."""
    return OneStep
