import csv

import numpy as np
import pytest

from gridworld import Cell, GridWorld

CLEAN = "S.*\n.#H\nC.G\n"
SYMBOLS = [["S", ".", "*"], [".", "#", "H"], ["C", ".", "G"]]
AS_SAVED = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "indented": "    S.*\n\t.#H\n  C.G  ",
    "blank lines": "\n  \n" + CLEAN.replace("\n", "\n\n"),
    "lower case": CLEAN.lower(),
    "spaced": " ".join(CLEAN),
    "no-break spaces": "\u00a0".join(CLEAN),
    "W for wall": CLEAN.replace("#", "w"),
}


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_maps_as_people_save_them_read_like_the_clean_one(text, tmp_path):
    path = tmp_path / "map.txt"
    path.write_bytes(text.encode())
    assert GridWorld.from_file(path).layout.symbols.tolist() == SYMBOLS
    assert GridWorld.from_text(text).layout.symbols.tolist() == SYMBOLS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S..\n..", "line 2 has 2 cells but line 1 has 3"),
        ("\n\nS.\n...", "line 4 has 3 cells but line 3 has 2"),
        ("S..\n..x", "line 2, column 3: unknown cell 'x'"),
        ("\n  S . .\n  . ? .", "line 3, column 5: unknown cell '.'"),
        ("SFG", 'line 1, column 2: .*legend="frozenlake" or legend="rlgraph"'),
        ("..G", "no start"),
        ("", "empty"),
        (" \n\t\n", "empty"),
        ("S" + "." * 1_000_000, "1,000,001 cells, and the limit is 1,000,000"),
    ],
    ids=range(9),
)
def test_a_bad_map_is_refused_with_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        GridWorld.from_text(text)


def test_a_huge_file_is_refused(tmp_path):
    path = tmp_path / "huge.txt"
    path.write_text("S" + " " * 16_000_000 + "G")
    with pytest.raises(ValueError, match="too large"):
        GridWorld.from_file(path)


def test_a_file_in_another_encoding_is_refused(tmp_path):
    path = tmp_path / "map.txt"
    path.write_text(CLEAN, encoding="utf-16")
    with pytest.raises(ValueError, match="save it as UTF-8"):
        GridWorld.from_file(path)


def test_legends_only_name_cells():
    lake = GridWorld.from_text(["SF", "HG"], legend="frozenlake")
    rooms = GridWorld.from_text("\n   \nSF \nWHG\n \n", legend="rlgraph")
    assert lake.layout.symbols.tolist() == [["S", "."], ["H", "G"]]
    assert rooms.layout.symbols.tolist() == [[".", ".", "."], ["S", "*", "."], ["#", "H", "G"]]
    assert lake.P[0][1] == [(1.0, 1, -0.1, False)]


def test_case_means_nothing_for_custom_cells_either():
    lower = GridWorld.from_text("sf", cells={"F": Cell(7)})
    upper = GridWorld.from_text("SF", cells={"f": Cell(7)})
    assert lower.P[0][1] == upper.P[0][1] == [(1.0, 1, 7.0, False)]


def test_a_map_at_the_limit_is_read():
    env = GridWorld.from_text(["S" + "." * 999] * 1000)
    assert env.shape == (1000, 1000)
    assert np.array_equal(env.layout.starts, np.arange(1000) * 1000)


SHEET = [["S", "", "", "#", ""], ["", "#", "", "", ""], ["", "", "", "", ""], ["#", "", "", "", "G"]]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("floor", ["", "."])
def test_a_map_from_a_spreadsheet_has_floor_in_its_empty_cells(floor, delimiter, quoting, tmp_path):
    with open(tmp_path / "map.csv", "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(
            [x or floor for x in r] for r in SHEET
        )
    symbols = GridWorld.from_file(tmp_path / "map.csv").layout.symbols
    assert symbols.tolist() == [[cell or "." for cell in row] for row in SHEET]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("S\t#\t\n\t#\tG", ["S#.", ".#G"]),
        ("S\t#\n\t\n#\tG", ["S#", "..", "#G"]),
        (",,\n,S,.\n,.,G\n,,", ["S.", ".G"]),
        ("\tS\t#\n\t#\tG", ["S#", "#G"]),
        ("\tS\t\t.\t\n.\t\tG", ["S.", ".G"]),
        ("  S # H\n  H # G", ["S#H", "H#G"]),
        ("S .  .\n. . G", ["S..", "..G"]),
    ],
)
def test_empty_cells_are_told_from_margins_and_spacing(text, rows):
    assert list(map("".join, GridWorld.from_text(text).layout.symbols)) == rows


def test_a_comma_that_is_a_cell_separates_nothing():
    assert GridWorld.from_text("S,G", cells={",": Cell(1)}).shape == (1, 3)


@pytest.mark.parametrize("text", ["S #H\n#H G", "S   G", "S# \n #G", "S. #\n#. G", "#S #\n# G#\n## #"])
def test_spaces_for_floor_are_named(text):
    with pytest.raises(ValueError, match="spaces for floor"):
        GridWorld.from_text(text)


@pytest.mark.parametrize("title", ["Four rooms", "# first try", "Fig 1"])
@pytest.mark.parametrize("rows", [CLEAN, "S,,\n,,G"])
def test_a_title_is_named(title, rows):
    with pytest.raises(ValueError, match="line 1 is not a row"):
        GridWorld.from_text(f"{title}\n{rows}")
