"""Whether agents with their default settings beat a sensible rule, on three problems in natural units.

python benchmarks/practical.py [words]    runs the tasks whose names hold any of the words, such as PPO or Battery
"""

import sys
from functools import partial
from typing import Any

import numpy as np
import torch
from practical_envs import AirFreight, Battery, HeatPump

import rlbook

SEEDS = range(100, 105)
EPISODES = range(200)  # their seeds, which the rule and every agent share
TASKS = [
    *((kind, HeatPump, {}) for kind in (rlbook.PPO, rlbook.SAC, rlbook.TD3)),
    *((kind, Battery, {}) for kind in (rlbook.PPO, rlbook.DQN, rlbook.SAC)),
    *((kind, AirFreight, {"action_mask": True}) for kind in (rlbook.PPO, rlbook.DQN)),
]


def mean_return(env: Any, act: Any) -> float:
    total = 0.0
    for seed in EPISODES:
        obs, _ = env.reset(seed=seed)
        terminated = False
        while not terminated:
            obs, reward, terminated, _, _ = env.step(act(obs))
            total += reward
    return total / len(EPISODES)


def learned_return(kind: Any, make_env: Any, settings: dict[str, Any], seed: int) -> float:
    agent = kind(make_env, seed=seed, **settings)
    agent.learn()
    env = make_env()
    if agent.config.action_mask:
        return mean_return(env, lambda obs: agent.act(obs, mask=env.action_masks()))
    return mean_return(env, agent.act)


if __name__ == "__main__":
    torch.set_num_threads(1)
    for kind, make_env, settings in TASKS:
        name = f"{kind.__name__} {make_env.__name__}"
        if any(word in name for word in sys.argv[1:] or [""]):
            env = make_env()
            by_rule = mean_return(env, env.rule)
            returns = np.array(rlbook.run_seeds(partial(learned_return, kind, make_env, settings), SEEDS))
            verdict = f"{(returns > by_rule).sum()} of {len(SEEDS)} beat the rule's {by_rule:,.0f}"
            print(f"{name}: {verdict}:", *(f"{x:,.0f}" for x in returns), flush=True)
