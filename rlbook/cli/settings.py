"""An agent's settings, from flags such as `--learning-rate 1e-3`."""

import ast
import dataclasses
from typing import Any

from rlbook import schedules
from rlbook.agents.common.config import Config

_WORDS = {"true": True, "false": False, "none": None}
_MEANT = {"steps": "total-steps", "lr": "learning-rate"}  # the nearest spellings would mislead


def read_settings(flags: list[str], config_class: type[Config]) -> dict[str, Any]:
    """`--name value` and `--name=value` as keywords. A switch needs no value, and `--no-name` turns it off."""
    defaults = {field.name: field.default for field in dataclasses.fields(config_class)}
    settings = {}
    for name, words in _grouped(flags):
        if not words and isinstance(defaults.get(switch := name.removeprefix("no_")), bool):
            settings[switch] = name == switch
            continue
        if name in _MEANT:
            raise ValueError(f"there is no setting {name!r}. Did you mean --{_MEANT[name]}?")
        if name not in defaults:
            config_class.from_settings({name: None})  # which refuses it, and offers the nearest
        if not words:
            raise ValueError(f"--{name.replace('_', '-')} needs a value")
        settings[name] = _as_kind_of(defaults[name], _value(",".join(word.rstrip(",") for word in words)))
    return settings


def _grouped(flags: list[str]) -> list[tuple[str, list[str]]]:
    groups: list[tuple[str, list[str]]] = []
    for word in flags:
        if word.startswith("--"):
            name, *value = word[2:].split("=", 1)
            groups.append((name.replace("-", "_"), value))
        elif groups:
            groups[-1][1].append(word)
        else:
            raise ValueError(f"unexpected argument {word!r}: a setting is written as --name value")
    return groups


def _value(text: str) -> Any:
    """A Python literal or a schedule, which is parsed and never run. Anything else stays text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        node = ast.parse(text.strip(), mode="eval").body
        if not isinstance(node, ast.Call):
            return ast.literal_eval(node)
        numbers = [ast.literal_eval(x) for x in node.args]
        named: Any = {x.arg: ast.literal_eval(x.value) for x in node.keywords}
    except (SyntaxError, ValueError):
        return text
    if (kind := ast.unparse(node.func).capitalize()) not in schedules.KINDS:
        raise ValueError(f"{text} is not a schedule: there are {', '.join(schedules.KINDS)}")
    return schedules.KINDS[kind](*numbers, **named)


def _as_kind_of(default: Any, value: Any) -> Any:
    """People type 64 for (64,), and 1e5 for a count."""
    if isinstance(default, tuple) and isinstance(value, int | float):
        return (value,)
    return int(value) if type(default) is int and isinstance(value, float) and value.is_integer() else value
