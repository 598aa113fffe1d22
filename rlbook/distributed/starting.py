"""Two ways to get ranks: from torchrun, or by starting them on this machine."""

import itertools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import psutil
import torch
import torch.distributed as dist

from rlbook import checks
from rlbook.distributed.ranks import ALONE, RankError, Ranks
from rlbook.processes.workers import Parent, Workers

Result = TypeVar("Result")
TIMEOUT = 300.0  # seconds
LISTEN_SECONDS = 0.05
BLAME_SECONDS = 2.0
_CONNECTIONS = itertools.count()


@contextmanager
def connect(*, timeout: float = TIMEOUT, device: torch.device | str = "cpu") -> Iterator[Ranks]:
    """The ranks that torchrun has started, for the length of a `with` block. Without torchrun, it gives `ALONE`.

    Args:
        timeout: The most seconds to wait for another rank, before raising RankError.
        device: With "cuda", each rank of a machine takes its own GPU, and tensors there travel by NCCL.
    """
    checks.positive("timeout", timeout)
    if not dist.is_torchelastic_launched() or os.environ["WORLD_SIZE"] == "1":
        yield ALONE
        return
    ranks = Ranks(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")))
    if on_gpus := torch.device(device).type == "cuda":
        if (gpus := torch.cuda.device_count()) < ranks.local_count:
            raise ValueError(f"{ranks.local_count} ranks on this machine need a GPU each, and it has {gpus}")
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    with _process_group(ranks, timeout, "cpu:gloo,cuda:nccl" if on_gpus else "gloo", _torchrun_store):
        yield ranks


@cache
def _torchrun_store(timeout: timedelta) -> Any:
    return next(dist.rendezvous("env://", timeout=timeout))[0]  # type: ignore


@contextmanager
def _process_group(
    ranks: Ranks, timeout: float, backend: str, open_store: Callable[..., Any]
) -> Iterator[None]:
    wait = timedelta(seconds=timeout)
    try:
        # A store keeps the addresses of earlier connections, so each one needs names of its own.
        store = dist.PrefixStore(f"rlbook/{next(_CONNECTIONS)}", open_store(wait))  # type: ignore
        with _polite_threads():
            dist.init_process_group(
                backend, store=store, rank=ranks.rank, world_size=ranks.count, timeout=wait
            )
    except RuntimeError as error:
        raise RankError(f"rank {ranks.rank} could not connect to the others: {error}") from error
    try:
        yield
    finally:
        dist.destroy_process_group()


@contextmanager
def _polite_threads() -> Iterator[None]:
    """On Linux, threads that start in here wait their turn when they wake, and do not push another off its core.

    With a rank on every core, gloo's threads otherwise get in each other's way, and a small all-reduce takes about
    three times as long.
    """
    with ExitStack() as stack:
        with suppress(AttributeError, OSError):  # not Linux, or not allowed
            before = os.sched_getscheduler(0), os.sched_getparam(0)
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            stack.callback(os.sched_setscheduler, 0, *before)
        yield


def launch(fn: Callable[[Ranks], Result], count: int, *, timeout: float = TIMEOUT) -> list[Result]:
    """Call `fn(ranks)` in each of `count` new processes on this machine, and return their results in order of rank.

    They have one torch thread each, find each other through a file, and talk by gloo on the loopback interface.
    If one fails, all are ended and `rlbook.processes.workers.WorkerError` gives its traceback.

    Args:
        fn: May use what was defined in a notebook's cells, and may call `torch.distributed` itself.
        count: How many ranks.
        timeout: See `connect`.
    """
    checks.positive("timeout", timeout)
    everyone = [Ranks(rank, count, count) for rank in range(checks.count("count", count))]
    results: dict[int, Result] = {}
    with tempfile.TemporaryDirectory() as folder:
        jobs = [partial(_be_a_rank, fn, ranks, Path(folder, "store"), timeout) for ranks in everyone]
        with Workers(jobs) as workers:
            while workers.running:
                time.sleep(LISTEN_SECONDS)
                results.update(workers.receive())
    return [results[rank] for rank in range(count)]


def _be_a_rank(
    fn: Callable[[Ranks], Any], ranks: Ranks, meeting: Path, timeout: float, parent: Parent, _: None
) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = _loopback()
    store = dist.FileStore(str(meeting), ranks.count)  # type: ignore
    with _process_group(ranks, timeout, "gloo", lambda _: store):
        try:
            result = fn(ranks)
        except RuntimeError as error:
            if isinstance(error, RankError) or "gloo" in str(error):
                time.sleep(BLAME_SECONDS)  # so that the rank which caused this is heard first
            raise
    parent.send((ranks.rank, result))


def _loopback() -> str:
    """The name of the interface that only this machine can reach."""
    interfaces = psutil.net_if_addrs().items()
    return next(name for name, addresses in interfaces if any(x.address == "127.0.0.1" for x in addresses))
