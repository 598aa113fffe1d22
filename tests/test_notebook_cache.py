"""Which notebooks the test command runs again, in a small copy of the project."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools import notebook_cache

ROOT = Path(__file__).parents[1]
FILES = {
    "conftest.py": "",
    "constraints.txt": "numpy==1.0\n",
    "rlbook/td.py": "",
    "rlbook/exercises/ch01.py": "from rlbook.figures import ch02",
    "rlbook/figures/ch02.py": "",
    "rlbook/figures/ch03.py": "",
    "gridworld/maps/2x2.txt": "S.",
}
COUNTED = "print(file=open('runs', 'a'), flush=True)  # with ch01"


def write(project, *code, prose="A chapter"):
    cells = [new_markdown_cell(prose), *map(new_code_cell, code)]
    nbformat.write(new_notebook(cells=cells), project / "chapter.ipynb")


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    write(tmp_path, COUNTED, "pass")
    monkeypatch.setenv("RLBOOK_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("RLBOOK_SEED", raising=False)
    return tmp_path


def run(project, *arguments):
    """pytest's last line, and how many times the notebook has now been started."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "tools.notebook_cache",
        "--nbval-lax",
        "--nbval-current-env",
    ]
    done = subprocess.run(
        [*command, "-q", "--rootdir=.", *arguments],
        cwd=project,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    return done.stdout.splitlines()[-1].split(" in ")[0], (project / "runs").read_text().count("\n")


def test_a_notebook_is_cached_only_while_all_of_it_has_passed_unchanged(project):
    assert run(project, "chapter.ipynb::Cell 0") == ("1 passed", 1)
    assert run(project) == ("2 passed", 2)
    assert run(project) == ("2 cached", 2)
    assert run(project, "--uncached") == ("2 passed", 3)
    (project / "rlbook/td.py").write_text("edited = True")
    assert run(project) == ("2 passed", 4)
    write(project, COUNTED, "assert False")
    assert run(project) == ("1 failed, 1 passed", 5)
    assert not notebook_cache.record_of(project / "chapter.ipynb", project).exists()


@pytest.mark.parametrize("name", FILES)
def test_an_edit_counts_unless_it_is_to_another_chapter_s_file(project, name):
    before = notebook_cache.record_of(project / "chapter.ipynb", project)
    (project / name).write_text("numpy==2.0\n")
    notebook_cache.pinned_versions.cache_clear()
    assert (notebook_cache.record_of(project / "chapter.ipynb", project) == before) == ("ch03" in name)


def test_the_seed_and_the_machine_s_folder_count_and_prose_does_not(project, monkeypatch):
    notebook = project / "chapter.ipynb"
    notebook_cache.remember(notebook_cache.record_of(notebook, project), notebook, project)
    write(project, COUNTED, "pass", prose="Other words")
    assert notebook_cache.record_of(notebook, project).exists()
    for name, value in [("RLBOOK_SEED", "1"), ("RLBOOK_CACHE", str(project / "fresh"))]:
        with monkeypatch.context() as changed:
            changed.setenv(name, value)
            assert not notebook_cache.record_of(notebook, project).exists()


def test_a_pass_is_not_noted_if_the_library_was_edited_meanwhile(project):
    record = notebook_cache.record_of(project / "chapter.ipynb", project)
    (project / "rlbook/td.py").write_text("edited = True")
    notebook_cache.remember(record, project / "chapter.ipynb", project)
    assert not (project / "cache").exists()
