"""Settings: frozen dataclasses whose fields are checked, explained, and can be saved."""

import dataclasses
import difflib
import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, Self, TypeVar

import numpy as np

from rlbook import checks, schedules
from rlbook.schedules import Schedule
from rlbook.spaces.leaves import LAYOUTS

Value = TypeVar("Value")
Check = Callable[[str, Any], Any]
SHARE = re.compile(r"(\d+\.?\d*|\.\d+) ?%")

# The weights mean something else if one of these changes, so a checkpoint cannot be loaded with another.
BAKED_IN = (
    "obs_layout",
    "obs_scale",
    "reward_scale",
    "rescale",
    "norm_obs",
    "norm_reward",
    "distribution",
    "log_std_init",
    "v_min",
    "v_max",
)


def setting(default: Value, check: Check, note: str) -> Value:
    """Make a field of a Config. `check(name, value)` refuses a bad value, and returns a good one as plain Python."""
    return dataclasses.field(default=default, metadata={"check": check, "note": note})


def inherited(parent: type, name: str, default: Value) -> Value:
    """Make a field of a parent Config, with another default."""
    return dataclasses.field(default=default, metadata=parent.__dataclass_fields__[name].metadata)


def refused(default: Value, reason: str) -> Value:
    """Make a field of a parent Config that makes no sense here, and so must keep its default."""

    def check(name: str, value: Any) -> Value:
        if np.ndim(value) or value != default:
            raise ValueError(f"{name} must stay {default!r} for this agent: {reason}")
        return default

    return setting(default, check, f"cannot be changed: {reason}")


def optional(check: Check) -> Check:
    """Make a check that also lets None through."""
    return lambda name, value: None if value is None else check(name, value)


def one_of(*options: str) -> Check:
    return lambda name, value: checks.choice(name, value, options)


def weight(name: str, value: Any) -> float:
    return checks.number(name, value, 0)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def whole(name: str, value: Any) -> int:
    return checks.count(name, value, least=0)


def several(check: Check) -> Check:
    """Make a check for a tuple of values."""

    def check_each(name: str, values: Any) -> tuple:
        if np.ndim(values) != 1:
            raise ValueError(f"{name} must be a tuple of numbers, not {values!r}")
        return tuple(check(f"each entry of {name}", value) for value in values)

    return check_each


def layouts(name: str, value: Any) -> str | tuple[str, ...]:
    """Make a check for one layout, or a tuple of them."""
    return several(one_of(*LAYOUTS))(name, value) if np.ndim(value) else checks.choice(name, value, LAYOUTS)


def scheduled(high: float = math.inf) -> Check:
    """Make a check for a number or a schedule that stays between 0 and `high`."""

    def check(name: str, value: Any) -> float | Schedule:
        if type(value) in schedules.KINDS.values():
            for progress in (0, 1):
                checks.number(name, value(progress), 0, high)
            return value
        if callable(value):
            raise ValueError(
                f"{name} must be a number or one of rlbook.schedules: a function could not be saved"
            )
        return checks.number(name, value, 0, high)

    return check


def percent_in(share: str) -> float:
    """Return the number in a share such as "10%"."""
    return float(share.removesuffix("%"))


def amount(check: Check) -> Check:
    """Make a check for a number in reward units, or a share of the largest reward, such as "10%"."""

    def check_amount(name: str, value: Any) -> float | str:
        if not isinstance(value, str):
            return check(name, value)
        if not SHARE.fullmatch(value):
            raise ValueError(
                f'{name} must be a number, or a share of the largest reward such as "10%", not {value!r}'
            )
        check(name, percent_in(value))
        return value

    return check_amount


def auto_or_scheduled(name: str, value: Any) -> float | Schedule | str:
    """Check a setting that is "auto", a number or a schedule."""
    return checks.choice(name, value, ("auto",)) if isinstance(value, str) else scheduled()(name, value)


@dataclasses.dataclass(frozen=True)
class Config:
    """These are the settings that every agent has. `describe()` explains them."""

    total_steps: int = setting(
        50_000, checks.count, "the length of the run, which schedules are stretched over"
    )
    n_envs: int = setting(1, checks.count, "environments stepped side by side")
    gamma: float = setting(0.99, checks.fraction, "the discount")
    learning_rate: float | Schedule = setting(1e-3, scheduled(), "the optimiser's step size")
    max_grad_norm: float = setting(10.0, checks.positive, "the gradient's norm is clipped to this")
    hidden: tuple[int, ...] = setting((64, 64), several(checks.count), "the widths of the hidden layers")
    obs_layout: str | tuple[str, ...] = setting(
        "auto",
        layouts,
        'how a Box is read: "flat", "channels_first" or "channels_last"; or a tuple, one for each part',
    )
    norm_obs: bool = setting(True, flag, "standardise observed numbers by their running mean and variance")
    norm_reward: bool = setting(True, flag, "divide rewards by their measured size, for learning only")
    obs_scale: tuple[float, ...] = setting(
        (), several(checks.positive), "in place of norm_obs, each feature is divided by its entry"
    )
    reward_scale: float = setting(
        1.0, checks.positive, "in place of norm_reward, rewards are multiplied by this"
    )
    action_mask: bool = setting(False, flag, "take only the actions that the environment says are legal")
    env_workers: int = setting(0, whole, "processes that step the environments; 0 steps them in this one")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if check := self._metadata(field.name).get("check"):
                object.__setattr__(self, field.name, check(field.name, getattr(self, field.name)))

    @classmethod
    def _metadata(cls, name: str) -> Mapping[str, Any]:
        """Return a setting's check and note. One that a subclass has only given a new default keeps its parent's."""
        fields = (getattr(kind, "__dataclass_fields__", {}).get(name) for kind in cls.__mro__)
        return next((field.metadata for field in fields if field and field.metadata), {})

    @classmethod
    def _refuse_undeclared(cls) -> None:
        """Python ignores a new default, without a word, unless it has a type and its class is a dataclass."""
        names = {field.name for field in dataclasses.fields(cls)}
        for kind in cls.__mro__:
            declared = inspect.get_annotations(kind) if "__dataclass_fields__" in vars(kind) else {}
            for name, value in vars(kind).items():
                if (name in names or isinstance(value, dataclasses.Field)) and name not in declared:
                    raise TypeError(
                        f"{kind.__name__}.{name} would be ignored: give it a type, as in `{name}: float = …`, "
                        "and put @dataclass(frozen=True) above the class"
                    )

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Make a config from settings, and offer the nearest real name for a misspelt one."""
        cls._refuse_undeclared()
        names = [field.name for field in dataclasses.fields(cls)]
        for name in settings:
            if name not in names:
                nearest = difflib.get_close_matches(name, names, n=1)
                advice = (
                    f"Did you mean {nearest[0]!r}?" if nearest else f"The settings are {', '.join(names)}."
                )
                raise TypeError(f"there is no setting {name!r}. {advice}")
        config = cls(**settings)
        by_hand = {"norm_obs": bool(config.obs_scale), "norm_reward": config.scales_rewards(settings)}
        switched_off = {
            name: False for name, is_by_hand in by_hand.items() if is_by_hand and name not in settings
        }
        config = dataclasses.replace(config, **switched_off)
        return config if config.norm_reward else config._without_shares(settings)

    def _without_shares(self, given: Collection[str]) -> Self:
        """Rewards are not being measured, so a default share is of a reward of 1, and any other is refused."""
        amounts = {}
        for name, value in vars(self).items():
            if isinstance(value, str) and SHARE.fullmatch(value):
                if name in given:
                    raise ValueError(
                        f"{name}={value!r} needs norm_reward to find the largest reward: give a number"
                    )
                amounts[name] = percent_in(value) / 100
        return dataclasses.replace(self, **amounts)

    def scales_rewards(self, given: Collection[str]) -> bool:
        """Return whether the user, who has given these settings, has said how large the network's values are to be."""
        return "reward_scale" in given

    def describe(self) -> str:
        """Return a line for each setting, with its value and its meaning."""
        notes = {name: self._metadata(name).get("note", "") for name in vars(self)}
        return "\n".join(f"{name}={value!r}: {notes[name]}" for name, value in vars(self).items())

    def to_plain(self) -> dict[str, Any]:
        """Return the settings as plain values, for a checkpoint."""
        return {
            name: schedules.to_plain(x) if isinstance(x, Schedule) else x for name, x in vars(self).items()
        }


def refuse_baked_in(saved: Config, wanted: Config) -> None:
    for name in BAKED_IN:
        if getattr(saved, name, None) != getattr(wanted, name, None):
            raise ValueError(
                f"the checkpoint's weights were learned with {name}={getattr(saved, name)!r}, and need it"
            )


def settings_from_plain(plain: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments that `Config.to_plain` has stored."""
    return {name: schedules.from_plain(x) if schedules.is_plain(x) else x for name, x in plain.items()}
