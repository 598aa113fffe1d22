"""start.py's decisions, with pip and venv replaced by recorders."""

import importlib.util
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def start(tmp_path, monkeypatch):
    for name in ("start.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.done = []

    def create(folder, **options):
        module.done.append("create")
        module.PYTHON.parent.mkdir(parents=True, exist_ok=True)
        module.PYTHON.touch()

    monkeypatch.setattr(module.venv, "create", create)
    monkeypatch.setattr(module.subprocess, "call", lambda command, cwd: module.done.append(command[2]))
    monkeypatch.setattr(module, "run", lambda *command: module.done.append(command))
    return module


def test_it_installs_once_and_again_when_the_pins_change(start):
    start.main(["setup"])
    start.main(["setup"])
    assert start.done == ["create", "ensurepip", "pip", "compileall"]
    (start.ROOT / "constraints.txt").write_text("numpy==2.1.0")
    start.main(["setup"])
    assert start.done[4:] == ["ensurepip", "pip", "compileall"]


def test_a_broken_install_starts_afresh(start, monkeypatch):
    with monkeypatch.context() as failing:
        failing.setattr(start.subprocess, "call", lambda command, cwd: 1)
        with pytest.raises(SystemExit, match="install failed"):
            start.main(["test"])
    start.main(["setup"])
    assert start.done == ["create", "create", "ensurepip", "pip", "compileall"]


@pytest.mark.parametrize("user", [0, 1000])
def test_arguments_are_passed_on(start, monkeypatch, user):
    monkeypatch.setattr(start.os, "geteuid", lambda: user, raising=False)
    start.main(["site"])
    assert start.done[-1] == ("tools.website.build",)
    start.main(["test", "tests", "-x"])
    start.main(["--port", "9999"])
    tests, lab = start.done[-2:]
    assert (tests[0], *tests[-2:]) == ("pytest", "tests", "-x")
    assert (lab[0], *lab[-2:]) == ("jupyterlab", "--port", "9999")
    assert ("--allow-root" in lab) == (user == 0)
    assert (ROOT / lab[1].split("/lab/tree/")[1]).exists()


def test_a_folder_too_deep_for_windows_is_refused_before_installing(start, monkeypatch):
    monkeypatch.setattr(start, "has_short_paths", lambda: True, raising=False)
    monkeypatch.setattr(start, "fingerprint", lambda: "any")
    monkeypatch.setattr(start, "ROOT", Path("x" * 68))
    with pytest.raises(SystemExit, match=r"68 characters.*shorter") as stop:
        start.main(["setup"])
    assert not start.done
    assert "again" not in str(stop.value)
    monkeypatch.setattr(start, "ROOT", Path("x" * 67))
    start.main(["setup"])
    assert "pip" in start.done
