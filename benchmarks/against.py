"""Whether this checkout learns what another does, and how fast, side by side. It checks a redesign, on Linux.

git worktree add ../before COMMIT
python benchmarks/against.py ../before weights    # the largest gap in any weight, after a few seeded updates
python benchmarks/against.py ../before speed      # steps for each CPU second, in short turns; agents' names may follow
"""

import os
import statistics
import subprocess
import sys
import time
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

import numpy as np

REPLAY = {"learning_starts": 32, "batch_size": 16, "target_update_interval": 24}
EVERYTHING = {
    "double": True,
    "dueling": True,
    "n_steps": 3,
    "prioritised": True,
    "rescale": True,
    "n_envs": 2,
}
ROLLOUT = {"n_envs": 2, "n_steps": 16}
EPOCHS = {**ROLLOUT, "n_epochs": 2, "batch_size": 12}
CLIPS = {"clip_range_vf": 0.1, "clip_per_dimension": True, "ent_coef": 0.01, "target_kl": 0.01}
SOFT = {"learning_starts": 32, "batch_size": 16, "train_freq": 4}
WEIGHT_RUNS = [
    *((name, "CartPole-v1", REPLAY) for name in ("DQN", "QRDQN", "IQN", "FQF", "SoftQ", "MunchausenDQN")),
    *((name, "CartPole-v1", REPLAY | EVERYTHING) for name in ("DQN", "QRDQN", "IQN", "FQF")),
    ("DQN", "Taxi-v4", {**REPLAY, "action_mask": True, "reward_scale": 0.1}),
    ("C51", "CartPole-v1", {**REPLAY, "v_max": 50, "dueling": True, "double": True}),
    ("BDQ", "Pendulum-v1", REPLAY),
    ("DQfD", "CartPole-v1", {"batch_size": 16, "pretraining_updates": 5}),
    ("ApeX", "CartPole-v1", {"learning_starts": 32, "batch_size": 16, "target_every": 3}),
    ("REINFORCE", "CartPole-v1", {}),
    ("A2C", "CartPole-v1", ROLLOUT),
    ("A2C", "Pendulum-v1", {**ROLLOUT, "lstm_hidden_size": 8, "distribution": "beta", "ent_coef": 0.01}),
    ("A3C", "CartPole-v1", {"n_workers": 1}),
    ("PPO", "CartPole-v1", EPOCHS),
    ("PPO", "Taxi-v4", {**EPOCHS, "action_mask": True}),
    ("PPO", "Pendulum-v1", {**EPOCHS, **CLIPS, "norm_obs": True, "norm_reward": True}),
    ("RecurrentPPO", "CartPole-v1", {**EPOCHS, "sequence_length": 4}),
    ("SAC", "Pendulum-v1", {**SOFT, "reward_scale": 0.1}),
    ("SAC", "CartPole-v1", {**SOFT, "ent_coef": 0.2}),
    ("RecurrentSAC", "Pendulum-v1", {**SOFT, "batch_size": 4}),
]
# Each agent at its defaults, with the steps in one turn.
SPEED_RUNS = [
    *(
        (name, "CartPole-v1", 100)
        for name in ("DQN", "QRDQN", "IQN", "FQF", "SoftQ", "MunchausenDQN", "DQfD", "C51")
    ),
    ("BDQ", "Pendulum-v1", 100),
    ("ApeX", "CartPole-v1", 320),
    *((name, "CartPole-v1", 512) for name in ("REINFORCE", "A2C", "A3C", "PPO", "RecurrentPPO")),
    ("PPO", "Pendulum-v1", 512),
    ("SAC", "Pendulum-v1", 20),
    ("RecurrentSAC", "Pendulum-v1", 20),
]
NEEDED = {"C51": {"v_max": 110}, "A3C": {"n_workers": 1}, "DQfD": {"pretraining_updates": 5}}
WARM_UP = 600  # steps, by which learning has started
TURNS = 60


def weights_of(agent: Any) -> np.ndarray:
    return np.concatenate([weight.detach().numpy().ravel() for weight in agent.histograms().values()])


def serve(connection: Connection) -> None:
    """Answer requests with whichever rlbook this process imports."""
    import gymnasium
    import torch

    import rlbook

    torch.set_num_threads(1)
    agent: Any = None
    while request := connection.recv():
        if isinstance(request, tuple):
            name, env, settings = request
            if name == "DQfD":
                shown = rlbook.Demonstrations.record(
                    gymnasium.make(env), lambda obs: int(obs[3] > 0), episodes=2
                )
                settings = {**settings, "demonstrations": shown}
            kind = getattr(rlbook, name)
            # Checkouts differ in whether they normalise by default, and in which agents have the settings.
            raw = {name: False for name in ("norm_obs", "norm_reward") if hasattr(kind.config_class, name)}
            agent = kind(env, seed=0, **raw | settings)
            connection.send(weights_of(agent))
            continue
        first_step = agent.steps
        began = time.process_time()
        agent.learn(request)
        rate = (agent.steps - first_step) / (time.process_time() - began)
        connection.send((rate, weights_of(agent), agent.history.returns.tolist()))


def start(checkout: Path) -> Connection:
    with Listener() as listener:
        command = [sys.executable, __file__, "--serve", str(listener.address)]
        subprocess.Popen(command, env={**os.environ, "PYTHONPATH": str(checkout.resolve())})
        return listener.accept()


def ask_both(checkouts: list[Connection], request: Any) -> list[Any]:
    """Ask one and then the other, so that they never compete."""
    replies = []
    for connection in checkouts:
        connection.send(request)
        replies.append(connection.recv())
    return replies


def compare_weights(checkouts: list[Connection]) -> None:
    for name, env, settings in WEIGHT_RUNS:
        first, _ = ask_both(checkouts, (name, env, settings))
        (_, ours, our_returns), (_, theirs, their_returns) = ask_both(checkouts, 96)
        moved = abs(ours - first).max()
        gaps = f"a weight moved by {moved:.0e}, and none differs by over {abs(ours - theirs).max():.0e}"
        print(f"{name:14} {env:12} {gaps}; {'the same' if our_returns == their_returns else 'other'} returns")


def compare_speed(checkouts: list[Connection]) -> None:
    """Time a short run from the first update to its end, so that ε falls as it does in a long one."""
    for name, env, steps in SPEED_RUNS:
        if sys.argv[3:] and name not in sys.argv[3:]:
            continue
        ask_both(checkouts, (name, env, {"total_steps": WARM_UP + TURNS * steps, **NEEDED.get(name, {})}))
        ask_both(checkouts, WARM_UP)
        rates = [[rate for rate, *_ in ask_both(checkouts, steps)] for _ in range(TURNS)]
        ours, theirs = map(statistics.harmonic_mean, zip(*rates, strict=True))
        print(f"{name:14} {env:12} {ours:7,.0f} against {theirs:7,.0f}: {ours / theirs:.2f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "--serve":
        serve(Client(sys.argv[2]))
    else:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # two cores may not be equally fast
        both = [start(Path(__file__).parents[1]), start(Path(sys.argv[1]))]
        {"weights": compare_weights, "speed": compare_speed}[sys.argv[2]](both)
        for one in both:
            one.send(None)
