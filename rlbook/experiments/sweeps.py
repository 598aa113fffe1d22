"""Every combination of some settings, with every seed, kept on disk as it goes."""

import copy
import inspect
import itertools
import json
import math
import os
import traceback
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from gridworld.files import FilePath
from rlbook import checks
from rlbook.experiments.identity import identify, name_of
from rlbook.experiments.results import Run, SweepResults, checksum, plain, read_runs
from rlbook.experiments.seeds import run_seeds
from rlbook.processes.interrupts import Terminated
from rlbook.processes.locks import InUseError, locked

if TYPE_CHECKING:  # a sweep of tabular runs need not wait for torch
    from rlbook.distributed import Ranks

Grid = Mapping[str, Iterable[Any]]
MAX_RUNS = 100_000
DIED = "its process died: it was killed, ran out of memory or crashed"


class Job(NamedTuple):
    """A run that has no result yet, the arguments to call the function with, and any doubt about its version."""

    run: Run
    arguments: dict[str, Any]
    doubt: str | None


def sweep(
    fn: Callable[..., Any],
    grid: Grid | list[Grid],
    seeds: Iterable[int],
    folder: FilePath,
    *,
    workers: int | None = None,
    ranks: "Ranks | None" = None,
    resume: bool = False,
) -> SweepResults:
    """Call `fn(seed=seed, **settings)` for each combination and seed, unless the folder already has that run.

    A stored run is reused only if the same code and values made it. Where that cannot be shown, the call is refused.
    A run that fails is reported with a warning, and is tried again by the next call.

    Args:
        fn: Returns a number, which becomes the column "score", or a dict of numbers, text and arrays.
            Its defaults, and the arguments of a `functools.partial`, count as settings.
        grid: The values to try for each setting, as in {"gamma": [0.9, 0.99]}, or a list of such grids.
        seeds: Whole numbers.
        folder: Gets a file as each run finishes. It belongs to one function.
        workers: See `run_seeds`. Ranks on one machine divide its cores by default.
        ranks: Share the runs out among these, which all make this call. Each ends with every run in its folder.
        resume: Your word that the stored runs would come out the same, so that they are reused unchecked.

    Returns:
        The runs that were asked for, in order, with the seed changing fastest.
    """
    folder = Path(folder).expanduser().resolve()
    jobs = plan(fn, grid, seeds)
    folder.mkdir(parents=True, exist_ok=True)
    if ranks is None or ranks.count == 1:
        with locked(folder):
            jobs = matched(jobs, _finished(folder), folder, resume)
            perform(fn, unfinished(jobs, folder), folder, workers)
    else:
        with _locked_together(folder, ranks):
            jobs = _matched_together(jobs, folder, resume, ranks)
            perform_together(fn, unfinished(jobs, folder), folder, workers, ranks)
    return report(jobs, folder)


def plan(fn: Callable[..., Any], grid: Grid | list[Grid], seeds: Iterable[int]) -> list[Job]:
    """The runs of a sweep, each once."""
    jobs = {}
    identity = identify(fn)
    seeds = [checks.count("seed", seed, least=0) for seed in _listed("seeds", seeds)]
    for one in [grid] if isinstance(grid, Mapping) else grid:
        options = {name: _listed(name, values) for name, values in one.items()}
        if len(jobs) + math.prod(map(len, [seeds, *options.values()])) > MAX_RUNS:
            raise ValueError(f"a sweep has at most {MAX_RUNS:,} runs")
        for values in itertools.product(*options.values()):
            chosen = dict(zip(options, values, strict=True))
            settings = _all_settings(fn, chosen)
            version, doubt = identity.with_envs_in(settings)
            for seed in seeds:
                run = Run(name_of(fn), version, settings, seed)
                jobs[run.call] = Job(run, {**chosen, "seed": seed}, doubt)
    return list(jobs.values())


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list of the values to try, not {values!r}")
    if not (listed := list(itertools.islice(values, MAX_RUNS + 1))):
        raise ValueError(f"{name} has no values to try")
    return listed


def _all_settings(fn: Any, chosen: dict[str, Any]) -> dict[str, Any]:
    """Every argument but the seed that the function would get, so that changing a default makes a new run."""
    inner, fixed, keywords = (fn.func, fn.args, fn.keywords) if isinstance(fn, partial) else (fn, (), {})
    if reserved := {"seed", "error"} & {*chosen, *keywords}:
        raise ValueError(f"a setting cannot be called {reserved.pop()!r}, which has a column of its own")
    signature = inspect.signature(inner)
    settings = {}
    try:
        call = signature.bind(*fixed, **keywords | chosen, seed=0)
    except TypeError as error:
        raise TypeError(f"the function must take seed= and each setting by name: {error}") from None
    call.apply_defaults()
    for name, value in call.arguments.items():
        settings |= (
            value if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD else {name: value}
        )
    try:
        recorded = plain({name: value for name, value in settings.items() if name != "seed"})
    except TypeError as error:
        advice = "Pass a name for it, and look that up inside the function"
        raise TypeError(f"a setting cannot be recorded: {error}. {advice}") from None
    for name, value in recorded.items():
        json.loads(json.dumps(value), parse_constant=partial(_refuse_nan, name))
    return recorded


def _refuse_nan(name: str, constant: str) -> None:
    if constant == "NaN":
        raise ValueError(
            f"the setting {name} holds NaN, which equals nothing, so its runs could not be looked up"
        )


def _finished(folder: Path) -> list[Run]:
    return [run for run in read_runs(folder).values() if run.error is None]


def matched(jobs: list[Job], finished: list[Run], folder: Path, resume: bool) -> list[Job]:
    """The jobs, each under the version of the finished run that will stand for it, if there is one."""
    if others := {run.function for run in finished} - {job.run.function for job in jobs}:
        raise ValueError(f"{folder} holds the results of another function, {others.pop()}: use a new folder")
    versions: dict[str, set[str]] = {}
    for run in finished:
        versions.setdefault(run.call, set()).add(run.version)
    try:
        chosen = [_version_to_use(job, versions.get(job.run.call, set()), resume) for job in jobs]
    except ValueError as error:
        raise ValueError(f"{folder} has some of these runs, but {error}") from None
    return [job._replace(run=replace(job.run, version=x)) for job, x in zip(jobs, chosen, strict=True)]


def _version_to_use(job: Job, stored: set[str], resume: bool) -> str:
    present = job.run.version
    if resume and stored and present not in stored:
        if len(stored) > 1:
            raise ValueError("from several versions of the function, and none is this one: use a new folder")
        return min(stored)
    advice = "If they would come out the same, pass resume=True. If not, use a new folder"
    if present in stored and job.doubt and not resume:
        raise ValueError(f"the function cannot be shown to be unchanged: {job.doubt}. {advice}")
    if present not in stored and any("-" in version for version in stored):
        raise ValueError(f"they are in format 1, which cannot show that this function made them. {advice}")
    return present


def unfinished(jobs: list[Job], folder: Path) -> list[Job]:
    """The jobs that the folder has no result for."""
    done = {run.name for run in _finished(folder)}
    return [job for job in jobs if job.run.name not in done]


def perform(fn: Callable[..., Any], jobs: list[Job], folder: Path, workers: int | None) -> None:
    """Make some runs. Each is saved by the process that made it, so a kill loses only those under way."""
    for job in jobs:
        (folder / job.run.name).unlink(missing_ok=True)  # an earlier failure
    try:
        run_seeds(partial(_attempt, fn, folder), jobs, workers=workers)
    except TerminatedWorkerError:
        # A crash takes the other workers with it, and does not say whose fault it was. So go on one at a time.
        for job in jobs:
            try:
                if not (folder / job.run.name).exists():
                    run_seeds(partial(_attempt, fn, folder), [job], workers=workers)
            except TerminatedWorkerError:
                replace(job.run, error=DIED).save(folder)


@contextmanager
def _locked_together(folder: Path, ranks: "Ranks") -> Iterator[None]:
    """One rank locks each folder, and leaves a sign there by which the others know that the lock is their own job's."""
    sign = folder / f".job-{ranks.broadcast(uuid.uuid4().hex)}"
    with ExitStack() as stack:
        with suppress(InUseError):
            stack.enter_context(locked(folder))
            sign.mkdir()
            stack.callback(sign.rmdir)
        ranks.any(False)  # wait until every rank has tried
        if ranks.any(sign.name not in os.listdir(folder)):
            raise InUseError(f"another job is writing to {folder}: wait for it, or write somewhere else")
        yield
        ranks.any(False)  # and until every rank has written


def _matched_together(jobs: list[Job], folder: Path, resume: bool, ranks: "Ranks") -> list[Job]:
    """`matched`, against the runs in every rank's folder."""
    names = checksum(" ".join(job.run.name for job in jobs))
    ranks.require_same("function, libraries, grid and seeds", f"{len(jobs)} runs with checksum {names}")
    held = ranks.gather([replace(run, measures=None) for run in _finished(folder)])
    return matched(jobs, [run for runs in held for run in runs], folder, resume)


def perform_together(
    fn: Callable[..., Any], jobs: list[Job], folder: Path, workers: int | None, ranks: "Ranks"
) -> None:
    """Deal out the runs that no rank has, make this rank's, and swap results. The folders may or may not be shared."""
    lacking = ranks.gather({job.run.name for job in jobs})
    new = set.intersection(*lacking)
    wanted = set.union(*lacking)
    share = [job for job in jobs if job.run.name in new][ranks.rank :: ranks.count]
    cores = max(2, joblib.cpu_count() // ranks.local_count)  # with 1, a run that crashed would end the rank
    with ranks.working_apart():
        perform(fn, share, folder, cores if workers is None else workers)
    stored = read_runs(folder)
    vouched = (wanted - lacking[ranks.rank]) | {job.run.name for job in share}
    for offered in ranks.gather({name: stored[name] for name in vouched}):
        for name in offered.keys() & lacking[ranks.rank]:
            if offered[name] != stored.get(name):
                offered[name].save(folder)


def _attempt(fn: Callable[..., Any], folder: Path, job: Job) -> None:
    try:
        run = replace(job.run, measures=_measures(fn(**copy.deepcopy(job.arguments)), job.run))
    except Terminated:
        raise
    except (Exception, SystemExit):
        run = replace(job.run, error=traceback.format_exc())
    run.save(folder)


def _measures(result: Any, run: Run) -> dict[str, Any]:
    if result is None:
        raise TypeError("the function returned None: it must return a number, or a dict of them")
    measures = plain(dict(result) if isinstance(result, Mapping) else {"score": result})
    for name, value in {**run.settings, "seed": run.seed, "error": None}.items():
        if measures.pop(name, value) != value:
            raise ValueError(f"the function returned {name!r}, which is already the name of a column")
    return measures


def report(jobs: list[Job], folder: Path) -> SweepResults:
    """The jobs' results, with a warning if any failed."""
    stored = read_runs(folder)
    runs = [stored[job.run.name] for job in jobs]
    if failed := [run for run in runs if run.error]:
        first = f"seed {failed[0].seed} with {failed[0].settings}: {str(failed[0].error).splitlines()[-1]}"
        message = f"{len(failed)} of {len(runs)} runs failed, and are in .failures. The first was {first}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return SweepResults(runs)
