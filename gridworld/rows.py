"""Finding the rows of a map in lines that were typed, or saved from a spreadsheet."""

import csv
import re
from collections.abc import Mapping

from gridworld.cells import FLOOR

Rows = dict[int, str]  # the cells of each row, by line number
DELIMITERS = ",;\t"


def find_rows(lines: list[str], meaning: Mapping[str, str]) -> Rows:
    """The rows in some lines, given what each character stands for."""
    has_floor = any(meaning.get(character) == FLOOR for character in set("".join(lines)) - {" "})
    if delimiter := _delimiter(lines, meaning, has_floor):
        return _spreadsheet_rows(lines, delimiter, has_floor)
    if " " in meaning:
        return _rows_with_spaces(lines)
    return _rows_without_spaces(lines, meaning, has_floor)


def _delimiter(lines: list[str], meaning: Mapping[str, str], has_floor: bool) -> str | None:
    """What separates the cells, if the map comes from a spreadsheet. The first line may be a title."""
    last = next((line for line in reversed(lines) if line.strip()), "")
    for delimiter in DELIMITERS:
        if delimiter in last and delimiter not in meaning:
            has_lone_symbols = all(len(field.strip(' "')) <= 1 for field in last.split(delimiter))
            if has_lone_symbols and not (delimiter == "\t" and _tabs_only_space_it_out(lines, has_floor)):
                return delimiter
    return None


def _tabs_only_space_it_out(lines: list[str], has_floor: bool) -> bool:
    """Tabs also indent typed maps and set their cells apart. Then they do not stand for empty cells."""
    filled = [line for line in lines if line.strip()]
    gaps = set().union(*map(_gaps, filled))
    if '"' in filled[-1] or len(gaps) > 1 or len({len(line.split()) for line in filled}) > 1:
        return False
    has_empty_row = "\t" * filled[-1].count("\t") in lines
    return has_floor or (gaps <= {1} and len(set(map(_indent, filled))) == 1 and not has_empty_row)


def _spreadsheet_rows(lines: list[str], delimiter: str, has_floor: bool) -> Rows:
    """An empty cell is floor. In a map that marks its floor, empty rows and columns around it are a margin."""
    table = {
        n: _cells(line, n, delimiter) for n, line in enumerate(lines, 1) if line.strip() or delimiter in line
    }
    if has_floor:
        used = {column for cells in table.values() for column, cell in enumerate(cells) if cell}
        filled = [number for number, cells in table.items() if any(cells)]
        columns = slice(min(used), max(used) + 1)
        table = {n: cells[columns] for n, cells in table.items() if filled[0] <= n <= filled[-1]}
    return {number: "".join(cell or FLOOR for cell in cells) for number, cells in table.items()}


def _cells(line: str, number: int, delimiter: str) -> list[str]:
    try:
        cells = [
            field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        ]
    except csv.Error as error:
        raise ValueError(f"line {number} is not a row of the map: {error}") from None
    if long := [cell for cell in cells if len(cell) > 1]:
        raise ValueError(f"line {number} is not a row of the map: {long[0]!r:.40} is more than one symbol")
    return cells


def _rows_with_spaces(lines: list[str]) -> Rows:
    """Where a space is floor, a line of spaces is a row if it is as wide as the map."""
    width = next((len(line) for line in lines if line.strip()), None)
    return {number: line for number, line in enumerate(lines, 1) if line.strip() or len(line) == width}


def _rows_without_spaces(lines: list[str], meaning: Mapping[str, str], has_floor: bool) -> Rows:
    """White space means nothing, unless it looks as if it was typed for floor. Dropping that would give another map."""
    filled = {number: line for number, line in enumerate(lines, 1) if line.strip()}
    rows = {number: "".join(line.split()) for number, line in filled.items()}
    is_known = set("".join(rows.values())) <= meaning.keys()  # if not, that is the better complaint
    if is_known and (number := _first_with_spaces_for_floor(filled, has_floor)):
        raise ValueError(
            f'line {number} seems to have spaces for floor. Type . for floor, or use legend="rlgraph"'
        )
    return rows


def _first_with_spaces_for_floor(lines: Rows, has_floor: bool) -> int | None:
    is_rectangle = len(set(map(len, lines.values()))) == 1
    if has_floor and not is_rectangle:
        return None
    gaps: set[int] = set()
    indents: set[int] = set()
    for number, line in lines.items():
        gaps |= _gaps(line)
        indents.add(_indent(line))
        is_wide_or_ragged = max(gaps, default=0) > 1 or (is_rectangle and len(indents) > 1)
        if len(gaps) > 1 or (is_wide_or_ragged and not has_floor):
            return number
    return None


def _gaps(line: str) -> set[int]:
    """The widths of the white space between neighbouring cells."""
    return {len(gap) for gap in re.findall(r"\S(\s*)(?=\S)", line.strip())}


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
