"""The one training loop."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, Protocol

from rlbook import checks
from rlbook.distributed.ranks import ALONE
from rlbook.experience.environments import SHARED, times_made
from rlbook.processes.interrupts import StopRequest, patient_interrupts
from rlbook.processes.locks import locked
from rlbook.training import reports
from rlbook.training.checkpoint import FilePath, file_to_write
from rlbook.training.clock import elapsed
from rlbook.training.evaluation import evaluate
from rlbook.training.history import History
from rlbook.training.stopping import saving_on_error


class Learner(Protocol):
    """`train` needs this of an agent. Evaluating also needs `act` and `make_env`, and saving needs `save`."""

    steps: int
    history: History

    def advance(self) -> None:
        """Collect one round of experience and learn from it, adding to `steps` and `history`."""


def train(
    agent: Learner,
    steps: int | None = None,
    *,
    episodes: int | None = None,
    progress: bool = False,
    callback: Callable[[Any], bool | None] | None = None,
    eval_every: int | None = None,
    eval_episodes: int = 10,
    checkpoint: FilePath | None = None,
    checkpoint_every: int = 10_000,
    checkpoint_replay: bool | None = None,
    live: bool = False,
    tensorboard: FilePath | None = None,
) -> History:
    """Advance an agent round by round, and return its history.

    Ranks in lockstep stop together. Each evaluates and calls back, but only rank 0 saves, draws and logs.

    Args:
        agent: A Learner.
        steps: Stop after this many more steps, summed over environments and rounded up to a round. If the agent's
            `clock` is "updates", this and every other count of steps is of updates.
        episodes: Stop once this many more episodes have finished. With both, whichever comes first.
        progress: Show a progress bar.
        callback: Called with the agent after every round. Returning True stops the run.
        eval_every: Every this many steps, record the mean of `evaluate` as the metric "eval_return".
        eval_episodes: How many episodes that takes.
        checkpoint: A file to save to every `checkpoint_every` steps, at the end, and however the run is stopped.
        checkpoint_every: See `checkpoint`.
        checkpoint_replay: Include the replay buffer. By default, just if the file already holds one.
        live: In a notebook, draw the history as it grows.
        tensorboard: A folder for TensorBoard's scalars and histograms.
    """
    limits = {
        name: checks.count(name, n, least=0)
        for name, n in [("steps", steps), ("episodes", episodes)]
        if n is not None
    }
    if not limits:
        raise ValueError("say how long to train, with steps or episodes")
    ranks = getattr(agent, "lockstep", ALONE)
    ranks.require_same("length of run", limits)
    if ranks.rank > 0:
        progress = False
        live = False
        tensorboard = None
        checkpoint = None
    clock = getattr(agent, "clock", "steps")
    if episodes is not None and clock != "steps":
        raise ValueError(f"this agent plays no episodes while it learns: give a number of {clock}")
    done = {"steps": lambda: elapsed(agent), "episodes": lambda: len(agent.history)}
    limits = {unit: done[unit]() + more for unit, more in limits.items()}
    with ExitStack() as stack:
        stop = stack.enter_context(patient_interrupts())
        saver = _Saver(agent, checkpoint, checkpoint_replay, stop)
        jobs = _periodic_jobs(agent, eval_every, eval_episodes, saver.save, checkpoint_every)
        if hasattr(agent, "alarms"):
            jobs.append(partial(agent.alarms.check, agent))  # type: ignore
        if saver.path is not None:
            stack.enter_context(locked(saver.path))
        if progress:
            unit, total = next(iter(limits.items()))
            label = (clock if unit == "steps" else unit).removesuffix("s")
            jobs.append(stack.enter_context(reports.progress_bar(agent, done[unit], total, label)))
        if live:
            jobs.append(stack.enter_context(reports.live_plot(agent)))
        if tensorboard is not None:
            jobs.append(stack.enter_context(reports.tensorboard_log(agent, tensorboard)))
        with saving_on_error(saver.save_any_progress, stop):
            while all(done[unit]() < limit for unit, limit in limits.items()):
                _advance(agent)
                saver.has_advanced = True
                for job in jobs:
                    job()
                has_asked = callback is not None and _is_true(callback(agent))
                if ranks.any(has_asked or bool(stop)):
                    break
        saver.save()
        with stop.deferred():
            is_stopped = ranks.any(bool(stop))  # which also holds the others until rank 0 has saved
    if is_stopped:
        raise KeyboardInterrupt
    return agent.history


class _Saver:
    """Writes a run's checkpoint, if it has one."""

    def __init__(self, agent: Any, path: FilePath | None, replay: bool | None, stop: StopRequest) -> None:
        self.agent = agent
        self.path = None if path is None else file_to_write(path)
        self.options = {} if replay is None else {"replay": replay}
        self.stop = stop
        self.start = elapsed(agent)
        self.has_advanced = False

    def save(self) -> None:
        if self.path is not None:
            with self.stop.deferred():
                self.agent.save(self.path, **self.options)

    def save_any_progress(self) -> None:
        """A run that fails before its first step must not replace the checkpoint of one that worked."""
        if self.has_advanced or elapsed(self.agent) > self.start:
            self.save()


def _advance(agent: Learner) -> None:
    try:
        agent.advance()
    except FloatingPointError as error:
        raise FloatingPointError(f"training stopped at step {elapsed(agent):,}: {error}") from error


def _is_true(result: Any) -> bool:
    """A callback that happens to return a number, as `file.write` does, has not asked to stop."""
    return (result.item() if getattr(result, "ndim", None) == 0 else result) is True


def _periodic_jobs(
    agent: Any,
    eval_every: int | None,
    eval_episodes: int,
    save: reports.Report,
    checkpoint_every: int,
) -> list[reports.Report]:
    def record_evaluation() -> None:
        returns = evaluate(agent, episodes=eval_episodes)
        agent.history.add_metrics({"eval_return": returns.mean()}, elapsed(agent), window=1)

    checks.count("eval_episodes", eval_episodes)
    if eval_every is not None and hasattr(agent, "make_env"):
        with closing(agent.make_env()) as env:
            if times_made(env) > 1:  # evaluation would reset the episode that is being learned from
                raise ValueError(SHARED)
    saving = reports.every(checks.count("checkpoint_every", checkpoint_every), agent, save)
    if eval_every is None:
        return [saving]
    return [reports.every(checks.count("eval_every", eval_every), agent, record_evaluation), saving]
