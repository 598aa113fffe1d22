"""rlbook, Stable-Baselines3 and SBX behind one interface, with the RL Baselines3 Zoo's settings for each task."""

import importlib
from collections.abc import Callable
from typing import Any

import rlbook
from rlbook.schedules import Linear

ENVS = {"PPO": "CartPole-v1", "DQN": "CartPole-v1", "SAC": "Pendulum-v1"}
TOTAL_STEPS = {"PPO": 100_000, "DQN": 50_000, "SAC": 20_000}

# Settings that have one name and meaning in all three libraries.
ZOO: dict[str, dict[str, Any]] = {
    "PPO": {
        "n_steps": 32,
        "batch_size": 256,
        "n_epochs": 20,
        "gamma": 0.98,
        "gae_lambda": 0.8,
        "ent_coef": 0.0,
    },
    "DQN": {
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1000,
        "gamma": 0.99,
        "train_freq": 256,
        "gradient_steps": 128,
        "target_update_interval": 10,
    },
    "SAC": {
        "learning_rate": 1e-3,
        "batch_size": 256,
        "gamma": 0.99,
        "tau": 0.005,
        "learning_starts": 100,
        "train_freq": 1,
        "gradient_steps": 1,
    },
}
OUR_NAMES: dict[str, dict[str, Any]] = {
    "PPO": {
        "n_envs": 8,
        "hidden": (64, 64),
        "learning_rate": Linear(1e-3, 0.0),
        "clip_range": Linear(0.2, 0.0),
    },
    "DQN": {"hidden": (256, 256), "epsilon": Linear(1.0, 0.04, 0.16)},
    "SAC": {"hidden": (256, 256), "initial_ent_coef": 1.0},
}
THEIR_NAMES: dict[str, dict[str, Any]] = {
    "PPO": {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left},
    "DQN": {
        "policy_kwargs": {"net_arch": [256, 256]},
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
    },
    "SAC": {"policy_kwargs": {"net_arch": [256, 256]}},
}

Callback = Callable[[int], bool]  # given the steps so far, it says whether to stop


RAW = {"norm_obs": False, "norm_reward": False}  # as the peers are, with these settings


class Ours:
    """An rlbook agent, with its preset or with the Zoo's settings."""

    def __init__(self, algorithm: str, preset: bool) -> None:
        self.algorithm, self.preset, self.kind = algorithm, preset, getattr(rlbook, algorithm)

    def train(self, seed: int, callback: Callback) -> None:
        name = self.algorithm
        if self.preset:
            self.agent = self.kind.preset(ENVS[name], seed=seed)
        else:
            self.agent = self.kind(
                ENVS[name], seed=seed, total_steps=TOTAL_STEPS[name], **ZOO[name], **OUR_NAMES[name], **RAW
            )
        self.agent.learn(callback=lambda agent: callback(agent.steps))

    def act(self, obs: Any) -> Any:
        return self.agent.act(obs)


class Theirs:
    """An agent of `stable_baselines3` or `sbx`, with the Zoo's settings."""

    def __init__(self, algorithm: str, package: str) -> None:
        self.algorithm, self.kind = algorithm, getattr(importlib.import_module(package), algorithm)
        self.make_envs = importlib.import_module("stable_baselines3.common.env_util").make_vec_env
        importlib.import_module("torch._dynamo")  # or SB3's first optimiser would, with the clock running

    def train(self, seed: int, callback: Callback) -> None:
        name = self.algorithm
        envs = self.make_envs(ENVS[name], n_envs=OUR_NAMES[name].get("n_envs", 1), seed=seed)
        self.model = self.kind("MlpPolicy", envs, seed=seed, device="cpu", **ZOO[name], **THEIR_NAMES[name])
        # They call back after a step but before its updates, so the steps that were learned from are the earlier ones.
        self.model.learn(
            TOTAL_STEPS[name], callback=lambda *_: not callback(self.model.num_timesteps - envs.num_envs)
        )

    def act(self, obs: Any) -> Any:
        return self.model.predict(obs, deterministic=True)[0]


def contender(library: str, algorithm: str, preset: bool = False) -> Ours | Theirs:
    """Imports the library, and does nothing else yet."""
    if library == "rlbook":
        return Ours(algorithm, preset)
    return Theirs(algorithm, {"SB3": "stable_baselines3", "SBX": "sbx"}[library])
