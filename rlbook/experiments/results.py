"""A sweep's folder, with a JSON file for each run, and the table that it loads as."""

import csv
import hashlib
import json
import re
import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gridworld.files import FilePath, replacing
from rlbook import schedules
from rlbook.schedules import Schedule

FORMAT = 2
RUN_FILE = re.compile(r"run-[0-9a-f]{16}-\d+\.json")
VERSION_COLUMN = "function_version"


def plain(value: Any) -> Any:
    """A value as JSON would give it back. Raises TypeError for one that it would not hold whole."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Schedule):
        return schedules.to_plain(value)
    if isinstance(value, list | tuple | range):
        return [plain(x) for x in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: plain(x) for key, x in value.items()}
    if as_list := getattr(value, "tolist", None):  # from NumPy or torch
        return plain(as_list())
    raise TypeError(f"{value!r:.80} is not a number, text, None, a schedule, or a list or dict of those")


def _restored(value: Any) -> Any:
    """A plain setting as an agent takes it, with tuples and schedules."""
    if schedules.is_plain(value):
        return schedules.from_plain(value)
    return tuple(map(_restored, value)) if isinstance(value, list) else value


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _whole_if_it_is(text: str) -> float:
    return int(number) if (number := float(text)).is_integer() else number


@dataclass
class Run:
    """One call of a sweep's function, in plain values. If it raised, `error` is the traceback."""

    function: str
    version: str
    settings: dict[str, Any]
    seed: int
    measures: dict[str, Any] | None = None
    error: str | None = None

    @property
    def call(self) -> str:
        """Text that depends on the seed and every setting. 1 and 1.0 count as the same."""
        settings = json.loads(json.dumps(self.settings), parse_float=_whole_if_it_is)
        return json.dumps([settings, self.seed], sort_keys=True)

    @property
    def name(self) -> str:
        """A file name that depends on the call and on the function's version."""
        return f"run-{checksum(self.call + self.version)}-{self.seed}.json"

    def save(self, folder: Path) -> None:
        with replacing(folder / self.name) as partial:
            partial.write_text(json.dumps({"format": FORMAT, **asdict(self)}), encoding="utf-8")


def read_runs(folder: Path) -> dict[str, Run]:
    """Every run in a folder, by the name that its contents give it."""
    runs = {}
    for path in sorted(folder.glob("run-*.json")):
        try:
            run = _read_run(path)
            runs[run.name] = run
        except ValueError:
            if RUN_FILE.fullmatch(path.name):  # any other file is the user's own
                raise
    return runs


def _read_run(path: Path) -> Run:
    try:
        contents = json.loads(path.read_bytes())
        if (
            number := contents.pop("format")
        ) == 1:  # its two checksums covered too little to match any version
            contents["version"] = f"{contents.pop('code')}-{contents.pop('context', '')}"
        if number <= FORMAT:
            return Run(**contents)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise ValueError(
            f"{path} is damaged ({error}): delete it, and that run will be made again"
        ) from error
    raise ValueError(f"{path} has format {number}, and this rlbook reads up to {FORMAT}: upgrade it")


class SweepResults:
    """A tidy table of runs. `pandas.DataFrame(results.rows)` takes it as it is.

    Attributes:
        columns: The settings, "seed", the measures and "error". If several versions of the function made the runs,
            "function_version" follows the settings.
        rows: A dict for each run, with None for what it lacks. "error" is None, or the traceback of its failure.
    """

    def __init__(self, runs: list[Run], show_versions: bool = False) -> None:
        if show_versions:
            runs = [replace(run, settings={**run.settings, VERSION_COLUMN: run.version}) for run in runs]
        settings = dict.fromkeys(name for run in runs for name in run.settings)
        measures = dict.fromkeys(name for run in runs for name in run.measures or {})
        self.columns = [*settings, "seed", *measures, "error"]
        self.rows: list[dict[str, Any]] = [
            dict.fromkeys(self.columns)
            | {name: _restored(value) for name, value in run.settings.items()}
            | {"seed": run.seed, **(run.measures or {}), "error": run.error}
            for run in runs
        ]

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"SweepResults({len(self)} runs, {len(self.failures)} failed, columns {self.columns})"

    @property
    def failures(self) -> list[dict[str, Any]]:
        """The rows of the runs that failed."""
        return [row for row in self.rows if row["error"] is not None]

    def values(self, measure: str = "score", /, **where: Any) -> np.ndarray:
        """One column, for the runs with these settings, [runs, ...].

        It raises if one of them failed, since an average of the survivors would flatter a method that crashes.
        """
        for name in (measure, *where):
            if name not in self.columns:
                raise KeyError(f"there is no column {name!r}: there are {self.columns}")
        rows = [row for row in self.rows if all(plain(row[name]) == plain(x) for name, x in where.items())]
        if not rows:
            present = {name: list(dict.fromkeys(repr(row[name]) for row in self.rows))[:10] for name in where}
            raise ValueError(f"no run has {where}: the values include {present}")
        if failed := sum(row["error"] is not None for row in rows):
            raise ValueError(f"{failed} of these {len(rows)} runs failed: pass error=None to leave them out")
        if len(versions := {row.get(VERSION_COLUMN) for row in rows}) > 1:
            raise ValueError(
                f"different code or values made these runs: choose a {VERSION_COLUMN}= from {versions}"
            )
        if where.keys() - {"seed", "error", VERSION_COLUMN} and len({row["seed"] for row in rows}) < len(
            rows
        ):
            warnings.warn(
                "these runs repeat a seed, so they mix several experiments: name more settings", stacklevel=2
            )
        if len(shapes := {np.shape(row[measure]) for row in rows}) > 1:
            raise ValueError(
                f"{measure!r} has the shapes {sorted(shapes)[:5]} in different runs: read it from .rows"
            )
        return np.array([row[measure] for row in rows])

    def to_csv(self, path: FilePath) -> None:
        """Write the table for a spreadsheet. Text that it would take for a formula gets a ' in front."""
        with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8-sig") as file:
            lines = [self.columns, *(row.values() for row in self.rows)]
            csv.writer(file).writerows(map(_cell, line) for line in lines)


def _cell(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def load_sweep(folder: FilePath) -> SweepResults:
    """Every run that a folder holds, with each combination of settings together and in order of seed."""
    runs = list(read_runs(Path(folder).expanduser()).values())
    if not runs:
        raise FileNotFoundError(f"{folder} holds no runs of a sweep")
    succeeded = {run.call for run in runs if run.error is None}
    runs = [run for run in runs if run.error is None or run.call not in succeeded]  # it has been mended since
    # After a + comes the version of an env that a setting names, which matters only if one call has several.
    is_mixed = len({run.version.partition("+")[0] for run in runs}) > 1 or len(
        {run.call for run in runs}
    ) < len(runs)
    return SweepResults(sorted(runs, key=_place), show_versions=is_mixed)


def _place(run: Run) -> tuple:
    """Numbers go in order of size, and anything else as text."""
    keys = [(0, x) if isinstance(x, int | float) else (1, json.dumps(x)) for x in run.settings.values()]
    return list(run.settings), keys, run.version, run.seed
