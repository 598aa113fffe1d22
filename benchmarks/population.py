"""Steps a CPU second of a Population, beside one agent on plain environments, and beside rejax.

python benchmarks/population.py [--rejax PYTHON]    PYTHON has rejax==0.1.3 and gymnax==0.0.9, and need not have rlbook
python benchmarks/population.py --memory            the memory that more runs take, and the estimate of it
python benchmarks/population.py --gpu               a thousand runs on a GPU, by the clock
"""

import argparse
import gc
import json
import multiprocessing
import resource
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch

import rlbook
from rlbook.agents.common.presets import find_preset
from rlbook.population.fitting import bytes_needed

RUNS = 64
TURNS = 7
JOB_STEPS = 10_240  # 10,000, rounded up to a round
MATRIX_PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm")


class Work(NamedTuple):
    """An agent is past its start after `warm_up` steps, and a population's turn is `turn` steps of each member."""

    kind: Any
    env: str
    settings: dict[str, Any]
    warm_up: int
    turn: int


ROLLOUTS = {"n_envs": 8, "n_steps": 64, "batch_size": 256}
WORK = {
    "PPO 64×64": Work(rlbook.PPO, "CartPole-v1", {**ROLLOUTS, "hidden": (64, 64), "n_epochs": 10}, 512, 512),
    "PPO 32×32": Work(rlbook.PPO, "CartPole-v1", {**ROLLOUTS, "hidden": (32, 32), "n_epochs": 4}, 512, 1536),
    "DQN": Work(rlbook.DQN, "CartPole-v1", find_preset(rlbook.DQN, "CartPole-v1"), 600, 160),
    "SAC": Work(rlbook.SAC, "Pendulum-v1", find_preset(rlbook.SAC, "Pendulum-v1"), 510, 30),
}


def on_plain_envs(work: Work, **options: Any) -> Any:
    return work.kind(gymnasium.Wrapper(gymnasium.make(work.env)), **work.settings, **options)


def population(work: Work, runs: int = RUNS, **options: Any) -> rlbook.Population:
    return rlbook.Population(work.kind, work.env, runs=runs, **work.settings, **options)


def rate(learner: Any, steps: int, clock: Callable[[], float] = time.process_time) -> float:
    """Steps a second over one turn, summed over any members."""
    runs = len(learner) if isinstance(learner, rlbook.Population) else 1
    before = learner.steps
    began = clock()
    learner.learn(steps)
    return runs * (learner.steps - before) / (clock() - began)


def take_turns(name: str, work: Work) -> None:
    """The machine's speed drifts, so the contenders alternate, and each turn is compared with its neighbour."""
    contenders = {"one agent": (on_plain_envs(work), 4 * work.turn)}
    contenders |= {f"{runs} runs": (population(work, runs), work.turn) for runs in (8, RUNS)}
    if name == "PPO 32×32":
        wide = work.settings | {"n_envs": 256, "batch_size": 128 * 64}
        contenders["one agent, 256 batched envs"] = (work.kind(work.env, **wide), 4 * 256 * 64)
    for learner, _ in contenders.values():
        learner.learn(work.warm_up)
    rates = np.array([[rate(*contender) for contender in contenders.values()] for _ in range(TURNS)])
    for label, own, gain in zip(contenders, rates.T, (rates / rates[:, :1]).T, strict=True):
        print(f"{name}, {label}: {np.median(own):,.0f} steps a second, {np.median(gain):.1f}×", flush=True)


def share_of_products(group: rlbook.Population, steps: int) -> float:
    """The share of one turn that goes on matrix products. Profiling slows the rest, so the true share is larger."""
    with torch.profiler.profile() as profile:
        began = time.perf_counter()
        group.learn(steps)
        seconds = time.perf_counter() - began
    products = [event for event in profile.key_averages() if event.key in MATRIX_PRODUCTS]
    return sum(event.self_cpu_time_total for event in products) / 1e6 / seconds


def report_products(name: str, work: Work) -> None:
    group = population(work)
    group.learn(work.warm_up)
    shares = [share_of_products(group, work.turn) for _ in range(TURNS)]
    print(
        f"{name}: matrix products take {np.median(shares):.0%} of the time",
        f"({min(shares):.0%} to {max(shares):.0%})",
    )


def whole_job(name: str, work: Work, rejax_python: str | None) -> None:
    began = time.process_time()
    population(work).learn(JOB_STEPS)
    print(f"{name}, {RUNS} runs of {JOB_STEPS:,} steps: {time.process_time() - began:.1f} s")
    if rejax_python is not None:
        script = Path(__file__).with_name("population_rejax.py")
        job = json.dumps({**work.settings, "runs": RUNS, "steps": JOB_STEPS})
        cold, warm = json.loads(subprocess.check_output([rejax_python, script, job]))
        print(
            f"{name}, rejax: {cold:.1f} s with compilation, and {RUNS * JOB_STEPS / warm:,.0f} steps a second warm"
        )


def memory_taken(work: Work, runs: int) -> float:
    """How far the peak memory of a new process grows, in MB. Replay is small, so that the run fills it."""
    torch.set_num_threads(1)
    population(work, 1).learn(work.warm_up)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    population(work, runs).learn(work.warm_up + 40)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000


def report_memory(name: str, work: Work) -> None:
    if "learning_starts" in work.kind.config_class.__dataclass_fields__:
        work = work._replace(settings=work.settings | {"buffer_size": 500})
    estimate = bytes_needed(on_plain_envs(work)) / 1e6
    for runs in (64, 256, 1024):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as new_process:
            taken = new_process.submit(memory_taken, work, runs).result()
        print(
            f"{name}, {runs} runs: {taken:,.0f} MB, {taken / runs:.2f} each; estimated {estimate:.2f}",
            flush=True,
        )


def report_gpu(name: str, work: Work) -> None:
    contenders = {
        "one agent on the CPU": partial(on_plain_envs, work),
        "one agent on the GPU": partial(on_plain_envs, work, device="cuda"),
        f"{RUNS} runs on the CPU": partial(population, work),
        "1,000 runs on the GPU": partial(population, work, 1000, device="cuda"),
    }
    for label, make in contenders.items():
        torch.cuda.reset_peak_memory_stats()
        began = time.perf_counter()
        learner = make()
        building = time.perf_counter() - began
        learner.learn(work.warm_up + work.turn)
        speed = np.median([rate(learner, work.turn, time.perf_counter) for _ in range(3)])
        memory = torch.cuda.max_memory_allocated() / 1e9
        print(
            f"{name}, {label}: {speed:,.0f} steps a second, built in {building:.1f} s, {memory:.1f} GB",
            flush=True,
        )
        del learner
        gc.collect()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rejax")
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--gpu", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for name, work in WORK.items():
        if arguments.memory:
            report_memory(name, work)
        elif arguments.gpu:
            report_gpu(name, work)
        else:
            take_turns(name, work)
            report_products(name, work)
            if work.kind is rlbook.PPO:
                whole_job(name, work, arguments.rejax)
