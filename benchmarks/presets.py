"""How often each preset's final weights reach a threshold, on seeds that it was not tuned on.

python benchmarks/presets.py [patterns]    runs the tasks whose names match any of them, such as Pendulum or ^PPO
"""

import re
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

import rlbook
from gridworld import GridWorld, run_episode
from rlbook.distributed import Ranks, launch
from rlbook.envs import Recall, hidden_velocity

FIRST_SEED = 100  # the presets were tuned on lower ones
MAIN_AGENTS = ("PPO", "DQN", "SAC", "TD3")  # which get twenty seeds, and the others ten
# The least return that counts, for the task whose name holds the key.
THRESHOLDS = {
    "CartPole": 475,
    "ranks": 475,
    "Acrobot": -100,
    "Pendulum": -200,
    "hidden velocity": -250,
    "sparse-maze": 1,
    "turn-forward-jump": 0.69,
    "Recall": 0.95,
    "cue": -0.05,
}
Task = Callable[[int], dict[str, float]]


def maze(kind: Any, rewards: str | None, seed: int) -> dict[str, float]:
    """The mean error of an agent's values over open cells, and the length of the greedy path."""
    env = GridWorld("dyna-maze", rewards=rewards)
    agent = kind.preset(env, seed=seed)
    agent.learn()
    exact = rlbook.tabular.value_iteration(env, agent.config.gamma).values
    errors = [abs(agent.value(state) - exact[state]) for state in np.flatnonzero(~env.model.terminal)]
    return {"value error": float(np.mean(errors)), "path": len(run_episode(env, agent.act).actions)}


def sparse_maze(kind: Any, seed: int) -> dict[str, float]:
    """The greedy return, which is 1 at the goal. DQfD is shown one best episode, and DQN gets as many steps."""
    env = GridWorld("sparse-maze")
    best = rlbook.tabular.value_iteration(env, 0.95).q.argmax(axis=1)
    shown = {"demonstrations": rlbook.Demonstrations.record(env, lambda state: best[state], episodes=1)}
    return control(
        partial(kind.preset, total_steps=12_000, **shown if kind is rlbook.DQfD else {}), env, seed
    )


def control(make: Callable[..., Any], env: Any, seed: int, episodes: int = 20) -> dict[str, float]:
    """The mean return of some greedy episodes."""
    agent = make(env, seed=seed)
    agent.learn()
    return {"return": rlbook.evaluate(agent, episodes=episodes, seed=seed).mean()}


def offline_maze(beta: float, seed: int) -> dict[str, float]:
    """IQL's mean returns, from 300 episodes of random play. The goal pays 1, and only fire costs."""
    env = GridWorld("4x4", rewards={"step": 0, "hole": 0, "goal": 1})
    env.action_space.seed(seed)
    data = rlbook.Demonstrations.record(env, lambda state: env.action_space.sample(), episodes=300, seed=seed)
    agent = rlbook.IQL(env, data, seed=seed, beta=beta)
    agent.learn()
    return {
        "greedy return": rlbook.evaluate(agent, episodes=1).mean(),
        "sampled return": rlbook.evaluate(agent, episodes=200, greedy=False).mean(),
    }


def on_two_ranks(kind: Any, seed: int) -> dict[str, float]:
    """`control` on CartPole. Its time includes starting the processes."""

    def train(ranks: Ranks) -> dict[str, float]:
        return control(lambda env, seed: kind.preset(env, seed=seed).join(ranks), "CartPole-v1", seed)

    return launch(train, 2)[0]


def timed(task: Task, clock: Callable[[], float], seed: int) -> dict[str, float]:
    began = clock()
    return {**task(seed), "seconds": clock() - began}


def has_succeeded(name: str, result: dict[str, float]) -> bool:
    """In the maze, the path must be the shortest, and the values within 0.05 on average."""
    if "path" in result:
        return result["path"] == 14 and result["value error"] < 0.05
    if "greedy return" in result:
        return result["greedy return"] == 1
    (threshold,) = (least for key, least in THRESHOLDS.items() if key in name)
    return result["return"] >= threshold


FAMILY = [rlbook.C51, rlbook.QRDQN, rlbook.IQN, rlbook.FQF, rlbook.SoftQ, rlbook.MunchausenDQN]
PRESETS = [
    (rlbook.DQN, "CartPole-v1"),
    (rlbook.DQN, "Acrobot-v1"),
    *((kind, "CartPole-v1") for kind in FAMILY),
    (rlbook.BDQ, "Pendulum-v1"),
    (rlbook.REINFORCE, "CartPole-v1"),
    (rlbook.A2C, "CartPole-v1"),
    (rlbook.A3C, "CartPole-v1"),
    (rlbook.PPO, "CartPole-v1"),
    (rlbook.PPO, "Pendulum-v1"),
    (rlbook.SAC, "Pendulum-v1"),
    (rlbook.TD3, "Pendulum-v1"),
]
TASKS: dict[str, Task] = {
    "DQN dyna-maze": partial(maze, rlbook.DQN, "default"),
    "DQN dyna-maze, sparse": partial(maze, rlbook.DQN, None),
    **{f"{kind.__name__} dyna-maze": partial(maze, kind, "default") for kind in FAMILY},
    **{f"{kind.__name__} sparse-maze": partial(sparse_maze, kind) for kind in (rlbook.DQfD, rlbook.DQN)},
    **{f"{kind.__name__} {env}": partial(control, kind.preset, env) for kind, env in PRESETS},
    **{
        f"{kind.__name__} turn-forward-jump": partial(
            control, kind.preset, GridWorld("4x4", actions="turn-forward-jump")
        )
        for kind in (rlbook.PPO, rlbook.BDQ)
    },
    **{
        f"{kind.__name__} Recall": partial(
            control, partial(kind, total_steps=15_000), Recall(10), episodes=200
        )
        for kind in (rlbook.RecurrentPPO, rlbook.PPO)
    },
    **{f"{kind.__name__} on two ranks": partial(on_two_ranks, kind) for kind in (rlbook.PPO, rlbook.ApeX)},
    "PQN CartPole-v1": partial(control, rlbook.PQN, "CartPole-v1"),
    "IQL 4x4": partial(offline_maze, 3.0),
    "IQL 4x4, cloning": partial(offline_maze, 0.0),
    "RecurrentSAC cue": partial(
        control, rlbook.RecurrentSAC.preset, Recall(10, continuous=True), episodes=200
    ),
    "SAC cue": partial(
        control, partial(rlbook.SAC, total_steps=8000, n_envs=8), Recall(10, continuous=True), episodes=200
    ),
    "RecurrentSAC hidden velocity": partial(control, rlbook.RecurrentSAC.preset, hidden_velocity),
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, task in TASKS.items():
        if any(re.search(pattern, name) for pattern in sys.argv[1:] or [""]):
            fills_the_cores = "A3C" in name or "ranks" in name
            clock = time.perf_counter if fills_the_cores else time.process_time
            seeds = range(FIRST_SEED, FIRST_SEED + (20 if name.split()[0] in MAIN_AGENTS else 10))
            results = rlbook.run_seeds(
                partial(timed, task, clock), seeds, workers=1 if fills_the_cores else None
            )
            print(f"{name}: {sum(has_succeeded(name, result) for result in results)} of {len(seeds)} succeed")
            for measure in results[0]:
                values = [result[measure] for result in results]
                print(
                    f"{name}, {measure}: median {np.median(values):.3g} of",
                    *(f"{x:.3g}" for x in values),
                    flush=True,
                )
