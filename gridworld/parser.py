"""Reading a map: from a file or text to an array of symbols."""

import os
from collections.abc import Collection, Iterable

import numpy as np

from gridworld.cells import CLIFF, FIRE, FLOOR, GOAL, HOLE, START, WALL
from gridworld.rows import find_rows

MAX_CELLS = 1_000_000
MAX_CHARACTERS = 16 * MAX_CELLS  # room for spacing and indentation

_SHARED = {"S": START, "G": GOAL, "H": HOLE, ".": FLOOR}
LEGENDS = {
    "default": {**_SHARED, "#": WALL, "W": WALL, "*": FIRE, "C": CLIFF},
    "frozenlake": {**_SHARED, "F": FLOOR},
    "rlgraph": {**_SHARED, " ": FLOOR, "W": WALL, "F": FIRE},
}


def read_map(path: str | os.PathLike[str]) -> str:
    """The text of a map file. Reads no more than it takes to know that the file is too large."""
    try:
        with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
            return file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise ValueError(f"{os.fspath(path)} is not UTF-8 text: save it as UTF-8") from None


def parse_map(text: str | Iterable[str], legend: str = "default", custom: Collection[str] = ()) -> np.ndarray:
    """The map as symbols of the default legend, [rows, columns].

    Args:
        text: One row a line, or a list of rows.
        legend: A key of LEGENDS.
        custom: Further symbols to accept, in upper case.
    """
    if legend not in LEGENDS:
        raise ValueError(f"unknown legend {legend!r}: choose from {list(LEGENDS)}")
    meaning = {**LEGENDS[legend], **{symbol: symbol for symbol in custom}}
    meaning |= {character.lower(): symbol for character, symbol in meaning.items()}
    lines = _lines(text if isinstance(text, str) else "\n".join(text))
    rows = find_rows(lines, meaning)
    if not rows:
        raise ValueError("the map is empty")
    if (count := sum(map(len, rows.values()))) > MAX_CELLS:
        raise ValueError(f"the map has {count:,} cells, and the limit is {MAX_CELLS:,}")
    _check_first_row(rows, lines, meaning)
    _check_characters(rows, lines, meaning)
    _check_widths(rows)
    symbols = "".join(rows.values()).translate(str.maketrans(meaning))
    if START not in symbols:
        raise ValueError("the map has no start: mark at least one cell with S")
    return np.array(list(symbols)).reshape(len(rows), -1)


def _lines(text: str) -> list[str]:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(
            f"the map is too large: the limits are {MAX_CELLS:,} cells and {MAX_CHARACTERS:,} characters"
        )
    return text.removeprefix("\ufeff").splitlines()


def _check_first_row(rows: dict[int, str], lines: list[str], meaning: dict[str, str]) -> None:
    """A title is mostly letters that no legend has. A row with a slip of the finger has one, and the right width."""
    number, row = next(iter(rows.items()))
    unknown = set(row) - set(meaning) - set("Ff")
    if len(unknown) > 1 or (unknown and len(row) != len(rows[max(rows)])):
        raise ValueError(
            f"line {number} is not a row of the map: {lines[number - 1].strip()!r:.40} has the unknown cells "
            f"{''.join(sorted(unknown))!r:.20}. Remove any title or comment, or define them with cells="
        )


def _check_characters(rows: dict[int, str], lines: list[str], meaning: dict[str, str]) -> None:
    known = set(meaning)
    for number, row in rows.items():
        if known.issuperset(row):
            continue
        character = next(character for character in row if character not in known)
        place = f"line {number}, column {lines[number - 1].index(character) + 1}"
        if character in "Ff":
            raise ValueError(
                f"{place}: {character!r} is ice in FrozenLake and fire in RLgraph. "
                'Say which with legend="frozenlake" or legend="rlgraph"'
            )
        choices = ", ".join(repr(symbol) for symbol in meaning if not symbol.islower())
        raise ValueError(f"{place}: unknown cell {character!r}. Use {choices}, or define it with cells=")


def _check_widths(rows: dict[int, str]) -> None:
    first_number, first_row = next(iter(rows.items()))
    for number, row in rows.items():
        if len(row) != len(first_row):
            raise ValueError(
                f"line {number} has {len(row)} cells but line {first_number} has {len(first_row)}: "
                "every row must be the same length"
            )
