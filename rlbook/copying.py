"""Copying an environment as it is now, here or for another process. Python's own copies go wrong in two ways.

An `EzPickle` env, such as Hopper or LunarLander, is rebuilt from its constructor's arguments, and loses any edits.
And `deepcopy` shares functions, so a wrapper's function goes on looking at the original env.
"""

import copy
import inspect
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce
from types import CellType, FunctionType
from typing import Any

import cloudpickle
import gymnasium
from gymnasium.utils import EzPickle

Attributes = list[tuple[tuple[str, ...], Any]]  # each with the names that lead to it
MAX_DEPTH = 3


def copy_env(env: gymnasium.Env) -> gymnasium.Env:
    """A copy that shares no state with the env."""
    memo: dict[int, Any] = {}
    twin = copy.deepcopy(env, memo)
    originals = memo.get(id(memo), [])  # all that deepcopy has copied; it grows as more is
    for original in originals:
        if _is_rebuilt(original):
            _set_attributes(memo[id(original)], copy.deepcopy(_attributes_to_carry(original), memo))
    for original in originals:
        _rebind_functions_in(memo[id(original)], memo)
    return twin


def dumps(value: Any, without: Iterable[Any] = ()) -> bytes:
    """Pickle a value as cloudpickle does, but keep the edits to any env in it. Objects in `without` become None."""
    file = io.BytesIO()
    _Pickler(file, without).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, without: Iterable[Any]) -> None:
        super().__init__(file)
        self._left_out = {id(value) for value in without}

    def reducer_override(self, obj: Any) -> Any:
        if id(obj) in self._left_out:
            return type(None), ()
        if _is_rebuilt(obj):
            recipe = (type(obj), obj._ezpickle_args, obj._ezpickle_kwargs)
            return _build, recipe, _attributes_to_carry(obj), None, None, _set_attributes
        return super().reducer_override(obj)


# Environments that are rebuilt


def _is_rebuilt(value: Any) -> bool:
    return isinstance(value, EzPickle) and type(value).__getstate__ is EzPickle.__getstate__


def _build(kind: type, args: tuple, kwargs: dict[str, Any]) -> Any:
    return kind(*args, **kwargs)


def _attributes_to_carry(env: Any) -> Attributes:
    """What makes a newly built env the same as this one. Raises ValueError if nothing would."""
    fresh = copy.copy(env)
    changed = _differences(env, fresh)
    # A number that no two envs share may be a handle to a simulator, which a copy must not take over.
    if changed and (own := changed & _differences(copy.copy(env), fresh)):
        raise ValueError(f"each {type(env).__name__} that is built gets a {min(own)} of its own")
    return list(_portable_attributes(env, fresh, env, ()))


def _differences(env: Any, other: Any) -> set[str]:
    """The whole numbers and pieces of text that both have, with different values."""
    ours, theirs = ({k: x for k, x in vars(one).items() if isinstance(x, int | str)} for one in (env, other))
    return {name for name in ours.keys() & theirs.keys() if ours[name] != theirs[name]}


def _portable_attributes(part: Any, fresh: Any, env: Any, path: tuple[str, ...]) -> Iterator[Any]:
    """A part that cannot be pickled, such as a physics engine, stays as built, so it must be unedited."""
    for name, value in getattr(part, "__dict__", {}).items():
        counterpart = vars(fresh).get(name)
        if _can_pickle(value, env):
            yield (*path, name), value
        elif type(counterpart) is type(value) and len(path) < MAX_DEPTH:
            if edited := [key for key, x in _settings(value).items() if _settings(counterpart).get(key) != x]:
                raise ValueError(f"its {name}.{edited[0]} has been changed, and a copy would lose that")
            yield from _portable_attributes(value, counterpart, env, (*path, name))


def _settings(part: Any) -> dict[str, list[float]]:
    """The numbers and vectors that a native object lets its user set."""
    settings = {}
    for name, member in inspect.getmembers(type(part)):
        if isinstance(member, property) and member.fset is not None:
            with suppress(Exception):
                value = getattr(part, name)
                settings[name] = [float(x) for x in (value if hasattr(value, "__len__") else [value])]
    return settings


def _can_pickle(value: Any, env: Any) -> bool:
    pickler: Any = cloudpickle.Pickler(io.BytesIO())
    pickler.memo = {id(env): (0, env)}  # a part may point back at its env
    try:
        pickler.dump(value)
    except Exception:
        return False
    return True


def _set_attributes(env: Any, attributes: Attributes) -> None:
    for (*owners, name), value in attributes:
        vars(reduce(getattr, owners, env))[name] = value


# Functions that hold an environment


def _rebind_functions_in(holder: Any, memo: dict[int, Any]) -> None:
    slots: Any = holder if isinstance(holder, dict | list) else getattr(holder, "__dict__", {})
    for key, value in list(slots.items() if hasattr(slots, "items") else enumerate(slots)):
        if isinstance(value, FunctionType) and (rebound := _rebound(value, memo)) is not value:
            slots[key] = rebound


def _rebound(function: FunctionType, memo: dict[int, Any]) -> FunctionType:
    """The function, looking at the copies of whatever it looked at. If none of that was copied, it is shared."""
    if id(function) in memo:
        return memo[id(function)]
    memo[id(function)] = function  # for one that refers to itself

    def counterpart(value: Any) -> Any:
        return _rebound(value, memo) if isinstance(value, FunctionType) else memo.get(id(value), value)

    def new_cell(cell: CellType) -> CellType:
        with suppress(ValueError):  # it is empty
            if (value := counterpart(cell.cell_contents)) is not cell.cell_contents:
                return CellType(value)
        return cell

    named = {name: function.__globals__.get(name) for name in names_in(function.__code__)}
    helpers = {
        name for name, x in named.items() if inspect.isfunction(x) and x.__module__ == function.__module__
    }
    envs = {
        name: counterpart(x) for name, x in named.items() if isinstance(x, gymnasium.Env) or name in helpers
    }
    changed = {name: x for name, x in envs.items() if x is not named[name]}
    before = (*(function.__closure__ or ()), *(function.__defaults__ or ()))
    cells = tuple(map(new_cell, function.__closure__ or ()))
    defaults = tuple(map(counterpart, function.__defaults__ or ()))
    if changed or any(old is not new for old, new in zip(before, (*cells, *defaults), strict=True)):
        scope = {**function.__globals__, **changed} if changed else function.__globals__
        memo[id(function)] = FunctionType(function.__code__, scope, function.__name__, defaults, cells)
        memo[id(function)].__kwdefaults__ = function.__kwdefaults__
    return memo[id(function)]


def names_in(code: Any) -> set[str]:
    """The globals and attributes that some code names, with those of its comprehensions and inner functions."""
    return set(code.co_names).union(*(names_in(x) for x in code.co_consts if inspect.iscode(x)))
