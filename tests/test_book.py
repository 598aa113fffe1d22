"""What holds for every chapter and every exercise. nbval runs the chapters themselves."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import matplotlib
import nbformat
import pytest

from rlbook.exercises import Exercise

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
    assert chapter.stat().st_size < 1_000_000
    for cell in cells:
        assert len(cell.source.splitlines()) <= 50
        assert ("claim(" in cell.source) == ("claim" in cell.metadata.get("tags", []))
        for output in cell.outputs:
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            assert "✗" not in output.get("text", "")


def test_no_two_exercises_share_a_name_so_any_chapters_can_be_graded_together():
    assert len({name[3:] for name in EXERCISES}) == len(EXERCISES)


def test_a_misspelt_diagnosis_is_called_a_typo():
    assert "typo" in EXERCISES["21-diagnose_a"].check(lambda: "td_error").message


@pytest.mark.parametrize(
    ("old", "new"), [("# G", "# ."), ("H # .\n    . # . * . . # .", "H # .\n    . # . * . . # #")]
)
def test_the_first_chapter_says_so_when_a_reader_s_map_has_no_way_to_a_goal(old, new, capsys, monkeypatch):
    monkeypatch.setenv("RLBOOK_STRICT", "0")
    monkeypatch.setattr("matplotlib.pyplot.show", lambda: None)
    code = "\n".join(cell.source for cell in code_cells(CHAPTERS[0]))
    assert code.count(old) == 1
    with matplotlib.rc_context():
        exec(code.replace(old, new).replace("runs=100", "runs=5"), {})
    printed = capsys.readouterr().out
    assert "No goal can be reached" in printed
    assert "✗ At least nine agents in ten" in printed
