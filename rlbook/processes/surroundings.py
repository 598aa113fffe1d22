"""Making another process see what this one sees: Gymnasium's ids, and the user's own modules as they are now.

A worker imports those modules as usual, and then changes whatever differs from the caller's: a global or a class
attribute that was assigned to, or code that was edited after the caller had imported it.
"""

import inspect
import random
import sys
import sysconfig
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rlbook.copying import dumps

# By name: a pickle, or the State of a function, a class or an object that has no pickle.
State = dict[str, Any]
MAX_DEPTH = 3
# Copies of one generator would give every worker the same numbers, so these stay as a worker's import makes them.
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


class Surroundings(NamedTuple):
    """The pickled spec of each env id, and the file and state of each of the user's modules."""

    envs: dict[str, bytes]
    modules: dict[str, tuple[str, State]]


def capture() -> Surroundings:
    """This process's surroundings, to `install` in another."""
    envs = {name: _pickled_spec(spec) for name, spec in gymnasium.registry.items()}
    modules = {name: (file, _state(sys.modules[name], name)) for name, file in own_modules().items()}
    return Surroundings(envs, modules)


def install(surroundings: Surroundings) -> None:
    """Take on another process's surroundings. A module that is not imported yet is changed when it is."""
    _Importer.modules = surroundings.modules
    if _Importer not in sys.meta_path:
        sys.meta_path.insert(0, _Importer)  # type: ignore
    for name in surroundings.modules.keys() & sys.modules.keys():
        _restore(sys.modules[name], surroundings.modules[name][1])
    for name, spec in surroundings.envs.items():
        try:
            gymnasium.registry[name] = cloudpickle.loads(spec)
        except Exception as error:
            gymnasium.registry[name] = _failing_spec(name, error)


# The user's own modules


def own_modules() -> dict[str, str]:
    """The file of each imported module that is neither part of Python, nor installed, nor ours."""
    files = {name: vars(x).get("__file__") for name, x in list(sys.modules.items()) if type(x) is ModuleType}
    own = {name: file for name, file in files.items() if isinstance(file, str) and is_own_file(file)}
    return {name: file for name, file in own.items() if not name.startswith("__")}  # __main__ goes by pickle


@cache
def is_own_file(file: str) -> bool:
    """Whether a module's file is one that the user wrote."""
    path = Path(file)
    package = Path(__file__).parents[1]
    homes = (sysconfig.get_path("stdlib"), package, package.with_name("gridworld"))
    is_installed = {"site-packages", "dist-packages"} & set(path.parts) or any(
        map(path.is_relative_to, homes)
    )
    return path.suffix == ".py" and not is_installed and path.exists()


def _members(owner: Any) -> dict[str, Any]:
    if inspect.isfunction(owner):
        return {name: getattr(owner, name) for name in ("__code__", "__defaults__", "__kwdefaults__")}
    members = getattr(owner, "__dict__", {}).items()
    return {name: x for name, x in members if not name.startswith("__") or inspect.isfunction(x)}


def _state(owner: Any, module: str, depth: int = 0) -> State:
    state: State = {}
    for name, value in _members(owner).items():
        if isinstance(value, _GENERATORS) or inspect.isdatadescriptor(value) or depth > MAX_DEPTH:
            continue
        if _is_defined_in(owner, name, value, module):  # its pickle would be no more than its name
            state[name] = _state(value, module, depth + 1)
        elif (pickled := _pickled(value)) is not None:
            state[name] = pickled
        else:  # it holds a lock or a connection, say, which stays as the import makes it
            state[name] = _state(value, module, depth + 1)
    return state


def _is_defined_in(owner: Any, name: str, value: Any, module: str) -> bool:
    if not (inspect.isfunction(value) or inspect.isclass(value)):
        return False
    place = f"{owner.__qualname__}.{name}" if inspect.isclass(owner) else name
    return (value.__module__, value.__qualname__) == (module, place)


def _pickled(value: Any) -> bytes | None:
    try:
        return dumps(value)
    except Exception:
        return None


def _restore(owner: Any, state: State) -> None:
    """What is already equal is left alone, so that two names for one object stay so."""
    members = _members(owner)
    for name, wanted in state.items():
        if isinstance(wanted, dict):
            if name in members:
                _restore(members[name], wanted)
        elif name not in members or _pickled(members[name]) != wanted:
            # One that a class will not let go of, such as an Enum's member, cannot have been changed by the caller.
            with suppress(AttributeError, ImportError):
                setattr(owner, name, _merged(members.get(name), cloudpickle.loads(wanted)))


def _merged(own: Any, wanted: Any) -> Any:
    """`wanted`, keeping what is equal in `own`: a default argument may be compared by identity, and code has a file."""
    if type(own) is type(wanted) is tuple and len(own) == len(wanted):
        return tuple(map(_merged, own, wanted))
    if type(own) is type(wanted) is dict:
        return {key: _merged(own.get(key), value) for key, value in wanted.items()}
    is_equal = own == wanted if inspect.iscode(own) else _pickled(own) == _pickled(wanted)
    return own if is_equal else wanted


class _Importer(SourceFileLoader):
    """Imports a module from the caller's file, and then brings it to the caller's state."""

    modules: dict[str, tuple[str, State]] = {}  # noqa: RUF012
    imported: list[ModuleType] = []  # noqa: RUF012

    @classmethod
    def find_spec(cls, name: str, *_: Any) -> ModuleSpec | None:
        if name not in cls.modules:
            return None
        file = cls.modules[name][0]
        return spec_from_file_location(name, file, loader=cls(name, file))

    def exec_module(self, module: ModuleType) -> None:
        is_outermost = not self.imported
        self.imported.append(module)
        try:
            super().exec_module(module)
            if is_outermost:  # only now are modules that import each other all whole
                for one in self.imported:
                    _restore(one, self.modules[one.__name__][1])
        finally:
            if is_outermost:
                self.imported.clear()


# Gymnasium's ids


def _pickled_spec(spec: EnvSpec) -> bytes:
    """Another process has another __main__, so a class that is named there must be sent itself."""
    try:
        is_in_main = str(spec.entry_point).startswith("__main__:")
        return dumps(
            replace(spec, entry_point=load_env_creator(str(spec.entry_point))) if is_in_main else spec
        )
    except Exception as error:
        return dumps(_failing_spec(spec.id, error))


def _failing_spec(name: str, error: Exception) -> EnvSpec:
    """An env that cannot travel matters only if it is used."""
    message = f"the environment {name} cannot be pickled for a worker process: {error}"
    return EnvSpec(name, entry_point=partial(_refuse, message))


def _refuse(message: str, **_: Any) -> gymnasium.Env:
    raise ValueError(message)
