"""Settings that change as learning goes on. Each is a function of progress, which goes from 0 to 1."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from rlbook import checks

__all__ = ["Constant", "Exponential", "Linear", "Polynomial", "Schedule"]


@dataclass(frozen=True)
class Schedule:
    """What all schedules share. Each is monotonic, and plain data, so that a checkpoint can hold it."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            check = checks.positive if name in ("fraction", "power") else checks.number
            object.__setattr__(self, name, check(name, value))

    def __call__(self, progress: float) -> float:
        raise NotImplementedError


def _share(progress: float, fraction: float) -> float:
    return min(max(progress / fraction, 0.0), 1.0)


@dataclass(frozen=True)
class Constant(Schedule):
    """Always `value`."""

    value: float

    def __call__(self, progress: float) -> float:
        return self.value


@dataclass(frozen=True)
class Linear(Schedule):
    """A straight line from `start` to `end` over the first `fraction` of the run, and `end` after that."""

    start: float
    end: float
    fraction: float = 1.0

    def __call__(self, progress: float) -> float:
        share = _share(progress, self.fraction)
        return (1 - share) * self.start + share * self.end


@dataclass(frozen=True)
class Polynomial(Schedule):
    """Like Linear, but the distance left to `end` shrinks as (the share of the time left) ** `power`."""

    start: float
    end: float
    fraction: float = 1.0
    power: float = 2.0

    def __call__(self, progress: float) -> float:
        left = (1 - _share(progress, self.fraction)) ** self.power
        return left * self.start + (1 - left) * self.end


@dataclass(frozen=True)
class Exponential(Schedule):
    """Like Linear, but changing by equal factors in equal times. Both ends must be above 0."""

    start: float
    end: float
    fraction: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("start", self.start)
        checks.positive("end", self.end)

    def __call__(self, progress: float) -> float:
        share = _share(progress, self.fraction)
        return self.start ** (1 - share) * self.end**share


def scaled(setting: float | Schedule, factor: float) -> float | Schedule:
    """Return a number or a schedule whose every value is `factor` times this one's."""
    if not isinstance(setting, Schedule):
        return factor * setting
    if factor == 0:
        return 0.0
    ends = {name: factor * x for name, x in asdict(setting).items() if name in ("value", "start", "end")}
    return replace(setting, **ends)


KINDS = {kind.__name__: kind for kind in (Constant, Linear, Polynomial, Exponential)}


def to_plain(schedule: Schedule) -> dict[str, Any]:
    """A schedule as a dict of plain values."""
    return {"schedule": type(schedule).__name__, **asdict(schedule)}


def is_plain(value: Any) -> bool:
    """Whether `to_plain` could have made this value. A user's own dict may have a key "schedule" too."""
    if not (isinstance(value, dict) and value.get("schedule") in tuple(KINDS)):
        return False
    return value.keys() == {"schedule", *(field.name for field in fields(KINDS[value["schedule"]]))}


def from_plain(plain: dict[str, Any]) -> Schedule:
    """The inverse of `to_plain`."""
    return KINDS[plain["schedule"]](**{name: value for name, value in plain.items() if name != "schedule"})
