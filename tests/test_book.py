"""What holds for every chapter and every exercise. nbval runs the chapters themselves."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import matplotlib
import nbformat
import pytest

from rlbook.exercises import Exercise, ch29
from tools import navigation

CHAPTERS = sorted((Path(__file__).parents[1] / "book").glob("*.ipynb"))


def exercises_of(chapter):
    module = importlib.import_module(f"rlbook.exercises.ch{chapter.name[:2]}")
    return {name: value for name, value in vars(module).items() if isinstance(value, Exercise)}


def code_cells(chapter):
    return [cell for cell in nbformat.read(chapter, as_version=4).cells if cell.cell_type == "code"]


EXERCISES = {f"{c.name[:2]}-{name}": exercise for c in CHAPTERS for name, exercise in exercises_of(c).items()}
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.name[:2])


@pytest.mark.parametrize("exercise", EXERCISES.values(), ids=EXERCISES)
def test_a_check_passes_its_solution_and_names_each_mistake(exercise):
    assert exercise.check(exercise.reference).status == "passed"
    assert len(exercise.mistakes) >= 2
    for why, wrong in exercise.mistakes.items():
        verdict = exercise.check(wrong)
        assert verdict.status == "failed"
        assert why in " ".join(verdict.message.split())


@pytest.mark.parametrize("key", EXERCISES)
def test_a_printed_solution_passes_when_it_is_pasted_with_nothing_else(key, capsys):
    EXERCISES[key].solution()
    namespace = {}
    exec(capsys.readouterr().out, namespace)
    assert EXERCISES[key].check(namespace[key[3:]])


@each_chapter
def test_the_exercises_run_from_their_own_first_cell(chapter, capsys):
    cells = code_cells(chapter)
    (first,) = [k for k, cell in enumerate(cells) if "exercise-setup" in cell.metadata.get("tags", [])]
    exec("\n".join(cell.source for cell in cells[first:]), {})
    # A planted bug that lacked one of its names would count as failed.
    assert capsys.readouterr().out.count(": not attempted") == len(exercises_of(chapter))


@each_chapter
def test_a_chapter_begins_and_ends_with_links_to_its_neighbours(chapter):
    cells = nbformat.read(chapter, as_version=4).cells
    assert cells[0].source == cells[-1].source == navigation.links(chapter)
    position = CHAPTERS.index(chapter)
    neighbours = [other.name for k, other in enumerate(CHAPTERS) if abs(k - position) == 1]
    assert re.findall(r"\((\w+\.ipynb)\)", cells[0].source) == neighbours


@each_chapter
def test_each_exercise_has_a_stub_that_matches_and_starts_unattempted(chapter):
    exercises, checked = exercises_of(chapter), []
    for cell in code_cells(chapter):
        if "exercise" in cell.metadata.get("tags", []):
            name, answer = re.findall(r"ch\d\d\.(\w+)\.check\((\w+)\)", cell.source)[0]
            assert name == answer  # which is how `rlbook grade` finds it
            (stub,) = [node for node in ast.parse(cell.source).body if getattr(node, "name", "") == answer]
            wanted = inspect.signature(exercises[name].reference).parameters
            assert [argument.arg for argument in stub.args.args] == list(wanted)
            assert ast.get_docstring(stub)
            assert f"{exercises[name].title}: not attempted" in cell.outputs[0].text
            checked.append(name)
    assert sorted(checked) == sorted(exercises)


@each_chapter
def test_a_chapter_is_stored_as_one_clean_run(chapter):
    cells = code_cells(chapter)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert chapter.stat().st_size < 2_000_000
    for cell in cells:
        assert len(cell.source.splitlines()) <= 50
        assert ("claim(" in cell.source) == ("claim" in cell.metadata.get("tags", []))
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            assert "✗" not in output.get("text", "")


def test_no_two_exercises_share_a_name_so_any_chapters_can_be_graded_together():
    assert len({name[3:] for name in EXERCISES}) == len(EXERCISES)


@pytest.mark.parametrize("spoiled", ["rewards", "potentials"])
def test_shaping_that_overwrites_its_input_does_not_pass(spoiled):
    def shaped_rewards(reward, potential, terminated, gamma):
        reward = reward if spoiled == "rewards" else reward.copy()
        potential = potential if spoiled == "potentials" else potential.copy()
        potential[-1] *= not terminated
        reward += gamma * potential[1:] - potential[:-1]
        return reward

    verdict = ch29.shaped_rewards.check(shaped_rewards)
    assert verdict.status == "failed"
    assert f"the caller's {spoiled}" in verdict.message


def test_a_misspelt_diagnosis_is_called_a_typo():
    assert "typo" in EXERCISES["21-diagnose_a"].check(lambda: "td_error").message


@pytest.mark.parametrize(
    ("old", "new"), [("# G", "# ."), ("H # .\n    . # . * . . # .", "H # .\n    . # . * . . # #")]
)
def test_the_first_chapter_says_so_when_a_reader_s_map_has_no_way_to_a_goal(old, new, capsys, monkeypatch):
    monkeypatch.setenv("RLBOOK_STRICT", "0")
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: None)
    code = "\n".join(cell.source for cell in code_cells(CHAPTERS[0]))
    code = code[: code.index("balancer = ")]  # the rest is not about the maze
    assert code.count(old) == 1
    with matplotlib.rc_context():
        exec(code.replace(old, new).replace("runs=100", "runs=5"), {})
    printed = capsys.readouterr().out
    assert "No goal can be reached" in printed
    assert "✗ At least nine agents in ten" in printed
