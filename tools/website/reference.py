"""The pages of the API reference: one for each public module, with every name in its `__all__`."""

import dataclasses
import inspect
import re
import textwrap
from functools import cache
from types import ModuleType, NoneType
from typing import Any, get_args

import gridworld
import rlbook
from rlbook.agents import Agent, Config
from rlbook.schedules import Schedule

# What a user calls on an agent. Its other methods are for those who write one, and are under the base classes.
AGENT_METHODS = (
    *("preset", "learn", "act", "reset", "observe", "use_data", "use_demonstrations", "pretrain"),
    *("value", "q_values", "action_probs", "distribution", "temperature"),
    *("summary", "policy_module", "save", "restore", "close"),
)
GUIDE = ":doc:`/docs/agents` has an example, and lists the presets. :func:`load` opens a saved agent."


def public_modules() -> list[ModuleType]:
    members = (getattr(rlbook, name) for name in rlbook.__all__)
    return [gridworld, rlbook, *filter(inspect.ismodule, members)]


def _is_a(value: Any, base: type) -> bool:
    return inspect.isclass(value) and issubclass(value, base)


def _is_algorithm(value: Any) -> bool:
    return _is_a(value, Agent) and value.__name__ in rlbook.__all__


def _home(name: str, module: ModuleType) -> ModuleType:
    """The module whose page describes a name. `rlbook.DQN` is described under `rlbook.agents`."""
    value = getattr(module, name)
    if not callable(value):
        return module
    homes = [other for other in public_modules() if name in other.__all__ and getattr(other, name) is value]
    return max(homes, key=lambda home: (value.__module__.startswith(home.__name__), len(home.__name__)))


def _names(module: ModuleType) -> list[str]:
    return sorted(
        (name for name in module.__all__ if not inspect.ismodule(getattr(module, name))), key=str.lower
    )


@cache
def entries() -> dict[str, str]:
    """Each public name, such as `rlbook.PPO`, with the name of the entry that describes it."""
    found = {}
    for module in public_modules():
        for name in _names(module):
            value = getattr(module, name)
            found[f"{module.__name__}.{name}"] = f"{_home(name, module).__name__}.{name}"
            if _is_algorithm(value):
                found[_full_name(value.config_class)] = _full_name(value.config_class)
    return found


def _full_name(value: type) -> str:
    return f"{value.__module__}.{value.__name__}"


def allowed(field: dataclasses.Field) -> str:
    """What a setting takes. The words are those in which it refuses a wrong value, so they cannot go out of date."""
    kinds = get_args(field.type)
    wrong_values = [-1, "?"] if str in kinds else [-1]
    phrases = [_demand(field, wrong) for wrong in wrong_values]
    phrases += ["a schedule"] * (Schedule in kinds) + ["None"] * (NoneType in kinds)
    takes = "; or ".join(dict.fromkeys(phrases))
    return takes.replace("numbers", "whole numbers") if int in kinds and ... in kinds else takes


def _demand(field: dataclasses.Field, wrong: Any) -> str:
    try:
        field.metadata["check"](field.name, wrong)
    except ValueError as error:
        phrase = re.sub(rf"^{field.name} must (be )?|, not \S+$| for this agent.*", "", str(error))
        phrase = re.sub(r"^above", "a number above", phrase.removeprefix("a number, or "))
        phrase = re.sub(r"^one of (?!.*,)", "", phrase)  # there is only one
        return re.sub(r"^stay ", "only ", phrase)
    return "any number"


def _settings(config: type[Config]) -> str:
    """A table of a config's fields, which are an agent's keyword arguments."""
    rows = [("Setting", "Default", "Meaning")]
    for field in dataclasses.fields(config):
        note = field.metadata["note"].replace("*", r"\*")
        takes = allowed(field).replace("a schedule", "a :mod:`schedule <rlbook.schedules>`")
        rows.append((_setting_name(field.name), f"``{field.default!r}``", f"{note}. *Takes* {takes}."))
    cells = "\n".join("* - " + "\n  - ".join(cell.replace("\n", "\n    ") for cell in row) for row in rows)
    return _directive("list-table::", ":header-rows: 1", ":widths: auto", ":class: settings", body=cells)


def _setting_name(name: str) -> str:
    """A name, after an unseen entry by which search and links reach its row."""
    entry = _directive(f"py:attribute:: {name}", ":no-typesetting:", ":no-contents-entry:")
    return f"{entry}\n``{name}``"


def _directive(head: str, *options: str, body: str = "") -> str:
    return f".. {head}\n" + textwrap.indent("\n".join([*options, "", body]), "   ")


def _algorithm(agent: type[Agent]) -> str:
    """An algorithm with the methods that its users call, and then its settings."""
    methods = [_directive(_member(agent, name)) for name in AGENT_METHODS if hasattr(agent, name)]
    config = agent.config_class
    return "\n\n".join(
        [
            _directive(
                f"autoclass:: {agent.__name__}", ":show-inheritance:", body="\n\n".join([GUIDE, *methods])
            ),
            _directive(
                f"py:class:: {config.__name__}", f":module: {config.__module__}", body=_settings(config)
            ),
        ]
    )


def _member(agent: type[Agent], name: str) -> str:
    is_property = isinstance(inspect.getattr_static(agent, name), property)
    return f"{'autoproperty' if is_property else 'automethod'}:: {name}"


def _entry(name: str, module: ModuleType) -> str:
    value = getattr(module, name)
    if _is_algorithm(value):
        return _algorithm(value)
    if _is_a(value, Config):
        return _directive(f"autoclass:: {name}(**settings)", ":members:", body=_settings(value))
    if _is_a(value, tuple):  # its docstring already lists the fields
        return _directive(f"autoclass:: {name}")
    if inspect.isclass(value):
        return _directive(f"autoclass:: {name}", ":members:", ":show-inheritance:")
    return _directive(f"autofunction:: {name}" if callable(value) else f"data:: {name}")


def page(module: ModuleType) -> str:
    """A module's page, in reStructuredText."""
    title = module.__name__
    parts = [f"{title}\n{'=' * len(title)}", f".. automodule:: {title}"]
    for name in _names(module):
        if (home := _home(name, module)) is module:
            parts.append(_entry(name, module))
        else:
            parts.append(f"``{title}.{name}`` is :obj:`{home.__name__}.{name}`.")
    return "\n\n".join(parts) + "\n"
