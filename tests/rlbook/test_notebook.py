import os
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
import torch

from rlbook.notebook import claim, setup, slider

ROOT = Path(__file__).parents[2]


def test_a_false_claim_is_shown_to_a_reader_and_raised_in_tests(monkeypatch, capsys):
    with pytest.raises(AssertionError, match="up is down"):
        claim("up is down", False)
    monkeypatch.delenv("RLBOOK_STRICT")
    claim("one is less than two", np.float64(1) < 2)
    claim("left is right", torch.tensor(1) > 2)
    assert capsys.readouterr().out == "✗ up is down\n✓ one is less than two\n✗ left is right\n"


@pytest.mark.parametrize("value", [0.3, (1, 2, 3), np.array([True, False]), None])
def test_a_claim_must_be_a_comparison(value):
    with pytest.raises(TypeError, match="one True or False"):
        claim("this would always pass", value)


def test_a_false_claim_fails_the_test_run(tmp_path):
    for name in ("conftest.py", "constraints.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "book").mkdir()
    cells = [f"from rlbook.notebook import claim\nclaim('it holds', {holds})" for holds in (True, False)]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbformat.write(notebook, tmp_path / "book" / "chapter.ipynb")
    environment = {name: value for name, value in os.environ.items() if name != "RLBOOK_STRICT"}
    run = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True)
    assert run.returncode == 1
    assert b"1 failed, 1 passed" in run.stdout


def test_the_seed_comes_from_the_environment(monkeypatch):
    with plt.rc_context():
        monkeypatch.delenv("RLBOOK_SEED", raising=False)
        assert setup() == 0
        monkeypatch.setenv("RLBOOK_SEED", "7")
        assert setup() == 7
        monkeypatch.setenv("RLBOOK_SEED", "seven")
        with pytest.raises(ValueError, match="RLBOOK_SEED"):
            setup()


def test_moving_a_slider_redraws_its_picture(monkeypatch):
    shown, drawn = [], []
    monkeypatch.setattr("IPython.display.display", shown.append)
    slider(lambda value: (drawn.append(value), plt.plot([0, value])), "height", [1, 2, 3], start=2)
    control, image = shown[0].children
    before = bytes(image.value)
    control.value = 3
    assert drawn == [2, 3]
    assert bytes(image.value) != before
    assert not plt.get_fignums()
