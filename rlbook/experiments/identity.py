"""Telling whether a sweep's function would still give what it gave before.

A function's version is a digest of all that it can reach: its code, the user's functions, classes and modules that it
names, and every value in them. That is proof only if it reaches nothing else, so anything else is noted as a doubt.
"""

import copyreg
import dis
import hashlib
import inspect
import platform
import re
import sys
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import metadata
from pathlib import Path
from types import CodeType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.utils import EzPickle

from rlbook.copying import names_in
from rlbook.processes.surroundings import is_own_file

PACKAGES = ("gymnasium", "numba", "numpy", "scipy", "torch")
# Libraries that answer from their arguments, except by the names in READERS. pathlib, os and pandas do not.
SELF_CONTAINED = {*PACKAGES, "rlbook", "gridworld", "tqdm"} | set(
    "abc bisect builtins collections contextlib copy copyreg dataclasses enum functools heapq itertools math numbers "  # noqa: SIM905
    "operator random re statistics time types typing warnings".split()
)
READERS = re.compile(
    r"open|input|exec|globals|__import__|import_module|environ|load|load_sweep|loadtxt|loadmat|genfromtxt|memmap|"
    r"from_?file|restore|use_demonstrations|DQfD"
)


class Identity(NamedTuple):
    """A digest, and None or the reason why an equal digest would not show that the function is the same."""

    version: str
    doubt: str | None

    def with_envs_in(self, settings: dict[str, Any]) -> "Identity":
        """The identity for a call with these settings, which may name environments."""
        walk = _Walk()
        for text in sorted(set(re.findall(r"[\w/:.-]+", str(list(settings.values()))))):
            walk.add_envs(text)
        version = f"{self.version}+{walk.digest.hexdigest()[:8]}" if walk.done else self.version
        return Identity(version, self.doubt or next(iter(walk.doubts), None))


def name_of(fn: Any) -> str:
    inner = fn.func if isinstance(fn, partial) else fn
    return getattr(inner, "__name__", type(inner).__name__)


def identify(fn: Any) -> Identity:
    """A function's identity. Its arguments and their defaults are kept with each run, so they do not count here."""
    walk = _Walk(fn.func if isinstance(fn, partial) else fn)
    try:
        walk.add([_libraries(), walk.root])
    except RecursionError:
        walk.doubt("a value that is nested too deeply to compare")
    return Identity(walk.digest.hexdigest()[:16], next(iter(walk.doubts), None))


@cache
def _libraries() -> list[str]:
    """The versions of Python and of the packages that do the arithmetic, and a digest of our own source."""
    home = Path(__file__).parents[2]
    files = sorted(file for name in ("rlbook", "gridworld") for file in (home / name).rglob("*"))
    source = b"".join(file.read_bytes() for file in files if file.suffix in (".py", ".txt"))
    return [platform.python_version(), *map(metadata.version, PACKAGES), hashlib.sha256(source).hexdigest()]


def _is_own(module: str | None) -> bool:
    """Whether the user wrote it. A script's or a notebook's code is in __main__, or in no module at all."""
    if module == "__main__" or module not in sys.modules:
        return True
    return is_own_file(str(getattr(sys.modules[module], "__file__", "")))


class _Walk:
    """Feeds values to a digest, in a way that is the same in every process."""

    def __init__(self, root: Any = None) -> None:
        self.root = root
        self.digest = hashlib.sha256()
        self.doubts: list[str] = []
        self.entered: list[int] = []  # the values that are being added, any of which may hold itself
        self.done: dict[int, Any] = {}  # code counts once, however often it is named

    def doubt(self, what: str) -> None:
        self.doubts.append(f"it uses {what}")

    def write(self, *parts: Any) -> None:
        self.digest.update(repr(parts).encode(errors="backslashreplace"))

    def add(self, value: Any) -> None:
        if type(value) in (type(None), type(...), bool, int, float, complex, str, bytes):
            self.write(value)
            if isinstance(value, str):
                self.add_envs(value)
        elif id(value) in self.entered:
            self.write("inside", self.entered.index(id(value)))
        elif id(value) in self.done:
            self.write("again", list(self.done).index(id(value)))
        else:
            self.entered.append(id(value))
            self.add_parts(value)
            self.entered.pop()

    def add_parts(self, value: Any) -> None:
        if type(value) in (list, tuple):
            self.write(type(value).__name__, len(value))
            for part in value:
                self.add(part)
        elif type(value) in (dict, MappingProxyType):
            self.add(["dict", *value.items()])
        elif isinstance(value, set | frozenset):
            self.add(["set", *sorted(value, key=repr)])
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.write(value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
        elif isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())):
            self.add([str(value.dtype), value.detach().cpu().double().numpy()])  # type: ignore
        elif isinstance(value, ModuleType | type) or inspect.isfunction(value):
            self.add_named(value)
        elif isinstance(value, CodeType):
            self.add_code(value)
        else:
            self.add(self.recipe(value))

    def recipe(self, value: Any) -> list[Any]:
        """What an object is made of, which for most is what pickle would store."""
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, cached_property):
            return [value.func]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if inspect.isbuiltin(value) and isinstance(value.__self__, ModuleType):
            self.check_library(value.__module__, value.__name__)
            return [value.__module__, value.__name__]
        if "__wrapped__" in dir(value):  # a static method, or a cached or compiled function
            return [value.__wrapped__]  # type: ignore
        if isinstance(value, EzPickle):  # whose pickle leaves out any edits
            return [type(value), vars(value)]
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            made = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            self.doubt(f"a {type(value).__name__}, which cannot be compared")
            return [type(value)]
        return (
            [type(value), made] if isinstance(made, str) else [*made[:3], *(list(x or ()) for x in made[3:5])]
        )

    def add_named(self, value: Any) -> None:
        """A library's module, class or function counts by its name, and one of the user's by its contents."""
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        name = getattr(value, "__qualname__", module)
        if not _is_own(module):
            self.check_library(module, value.__name__)
            self.write(module, name)
            if "<locals>" in name or hasattr(value, "__wrapped__"):  # a decorator's wrapper
                self.add(_closure(value))
            return
        self.done[id(value)] = value
        if inspect.isfunction(value):
            named = {key: x for key, x in value.__globals__.items() if key in names_in(value.__code__)}
            defaults = None if value is self.root else [value.__defaults__, value.__kwdefaults__]
            self.add([value.__code__, defaults, _closure(value), sorted(named.items()), vars(value)])
        else:
            self.add([getattr(value, "__bases__", None), _contents(value)])

    def add_code(self, code: CodeType) -> None:
        """Neither comments nor line numbers count."""
        imports = [x.argval for x in dis.get_instructions(code) if x.opname == "IMPORT_NAME"]
        for module in imports:
            self.check_library(module, module)
        for name in filter(READERS.fullmatch, code.co_names):
            self.doubt(f"{name}, which can read what may have changed")
        self.write(code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames)
        self.add(code.co_consts)

    def check_library(self, module: str | None, name: str) -> None:
        package = str(module).partition(".")[0]
        if package.lstrip("_") not in SELF_CONTAINED or READERS.fullmatch(name):
            self.doubt(
                f"{name if name == module else f'{name} from {package}'}, which can read what may have changed"
            )

    def add_envs(self, text: str) -> None:
        """The registration of each env whose id this is, or starts. An f-string keeps only the start."""
        if re.fullmatch(r"[\w.]+:[\w/.-]+-v\d+", text):
            self.doubt(f"{text}, whose module may have changed")
        specs = [spec for name, spec in gymnasium.registry.items() if len(text) > 2 and name.startswith(text)]
        for spec in specs:
            if id(spec) not in self.done:
                self.done[id(spec)] = spec
                self.add(vars(spec))
                self.add_entry_point(spec)

    def add_entry_point(self, spec: EnvSpec) -> None:
        """The class that a spec names by text."""
        module = str(spec.entry_point).partition(":")[0]
        if isinstance(spec.entry_point, str) and module.partition(".")[0] not in SELF_CONTAINED:
            try:
                self.add(load_env_creator(spec.entry_point))
            except ImportError:
                self.doubt(f"{spec.id}, whose class cannot be imported here")


def _closure(function: Any) -> list[Any]:
    values = []
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # it has not been assigned to yet
            values.append(cell.cell_contents)
    return values


def _contents(owner: Any) -> list[tuple[str, Any]]:
    """A module's or a class's members, less Python's bookkeeping, and the libraries that a module has imported."""

    def counts(name: str, value: Any) -> bool:
        if name.startswith(("__", "_abc_", "@")):
            return inspect.isfunction(value) and name != "__repr__"  # a dataclass's own uses threads
        if isinstance(value, ModuleType):
            return _is_own(value.__name__)
        return type(value).__name__ not in ("member_descriptor", "_tuplegetter")

    return sorted((name, value) for name, value in vars(owner).items() if counts(name, value))
