"""Running an experiment once for each seed, in parallel."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

import cloudpickle
import joblib

from rlbook import checks
from rlbook.copying import dumps
from rlbook.processes import surroundings
from rlbook.processes.interrupts import Terminated, end_with

Seed = TypeVar("Seed")
Result = TypeVar("Result")


def run_seeds(
    fn: Callable[[Seed], Result], seeds: Iterable[Seed], *, workers: int | None = None
) -> list[Result]:
    """`[fn(seed) for seed in seeds]`, in processes that have one thread each and see what this one sees.

    Args:
        fn: May use functions, classes and Gymnasium ids that were defined in a notebook's cells.
        seeds: One argument for each call.
        workers: How many processes. By default, one for each core. With 1, the calls are made in this
            process, where a debugger can reach them.
    """
    # Always the same number, so that joblib keeps its processes and torch is imported in them only once.
    count = max(2, joblib.cpu_count()) if workers is None else checks.count("workers", workers)
    if count == 1:
        return [fn(seed) for seed in seeds]
    here = surroundings.capture()
    task = dumps(fn)
    calls = (joblib.delayed(_call)(here, task, dumps(seed)) for seed in seeds)
    with joblib.parallel_config("loky", inner_max_num_threads=1, initializer=_start, initargs=_setting()):
        results = joblib.Parallel(count, batch_size=1, max_nbytes=None)(calls)  # type: ignore
    return [cloudpickle.loads(result) for result in results]  # type: ignore


def _setting() -> tuple:
    """What a process takes on as it starts and imports. joblib replaces its processes when any of this changes."""
    last_edit = max(
        map(os.path.getmtime, filter(os.path.exists, surroundings.own_modules().values())), default=0
    )
    # pytest rewrites this variable for every test, and each test would wait for new processes.
    variables = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    return os.getpid(), os.getcwd(), (last_edit, variables, list(sys.path))


def _start(parent_pid: int, folder: str, _: tuple) -> None:
    end_with(parent_pid)
    os.chdir(folder)


def _call(caller: surroundings.Surroundings, task: bytes, seed: bytes) -> bytes:
    surroundings.install(caller)
    try:
        return dumps(cloudpickle.loads(task)(cloudpickle.loads(seed)))
    except Terminated as stop:
        os._exit(stop.code)  # type: ignore  # joblib would catch it, and hand this process another run
