"""The parts of the site's build that can be checked without building it."""

import re
from pathlib import Path

import nbformat
import pytest

pytest.importorskip("sphinx")

import rlbook
from tools.website import build, frames, reference, spellings, terms

ROOT = Path(__file__).parents[2]


def test_the_contents_hold_every_chapter_in_order_and_every_page():
    sections = build.contents((ROOT / "README.md").read_text(encoding="utf-8"))
    pages = [page for section in sections.values() for page in section]
    notebooks = [f"book/{path.stem}" for path in sorted(ROOT.glob("book/[0-9]*.ipynb"))]
    notebooks += [f"book/labs/{path.stem}" for path in sorted(ROOT.glob("book/labs/*.ipynb"))]
    notebooks += [f"book/extras/{path.stem}" for path in ROOT.glob("book/extras/*.ipynb")]
    assert pages[: len(notebooks)] == notebooks
    assert sorted(pages[len(notebooks) :]) == [
        "CHANGELOG",
        "CONTRIBUTING",
        *sorted(f"docs/{path.stem}" for path in ROOT.glob("docs/*.md")),
    ]
    assert sections["IV. Practice"][0] == "book/21_debugging"


def test_loads_from_other_hosts_are_found_and_links_are_not(tmp_path):
    (tmp_path / "a.html").write_text(
        '<a href="https://a.test">a</a><img src="b.png"><script src="https://c.test/c.js"></script>'
        '<link rel="stylesheet" href="//d.test/d.css">'
    )
    (tmp_path / "e.css").write_text("@font-face {src: url(http://e.test/e.woff)}")
    assert build.fetched_from_elsewhere(tmp_path) == {
        "https://c.test/c.js",
        "//d.test/d.css",
        "http://e.test/e.woff",
    }


@pytest.mark.parametrize("chapter", sorted(ROOT.glob("book/*.ipynb")), ids=lambda path: path.name[:2])
def test_each_slider_has_the_frames_of_its_stored_run(chapter):
    """If this fails, run tools/refresh.py on the chapter."""
    cells = [cell for cell in nbformat.read(chapter, as_version=4).cells if cell.cell_type == "code"]
    sliders = [cell for cell in cells if re.search(r"(?m)^slider\(", cell.source)]
    assert {folder.name for folder in frames.FOLDER.glob(f"{chapter.stem}/*")} == {
        cell.id for cell in sliders
    }
    for cell in sliders:
        slider = frames.stored(chapter, cell)
        files = [frames.folder_of(chapter, cell) / f"{stop}.webp" for stop in range(len(slider.stops))]
        assert len({file.read_bytes() for file in files}) > len(files) / 2
        assert (
            cell.outputs[-2].data["text/plain"].startswith(f"{slider.label} = {slider.stops[slider.start]}.")
        )
        with frames.Image.open(files[slider.start]) as frame:
            assert frame.tobytes() == frames.picture(cell).tobytes()


@pytest.mark.parametrize(
    ("agent", "setting", "takes"),
    [
        ("PPO", "gamma", "a number from 0 to 1"),
        ("PPO", "learning_rate", "a number of at least 0; or a schedule"),
        ("PPO", "target_kl", "a number above 0; or None"),
        ("PPO", "distribution", "one of 'gaussian', 'squashed', 'beta'"),
        ("DQN", "batch_size", "a whole number of at least 1"),
        ("SoftQ", "double", "only False"),
        ("SAC", "ent_coef", "a number of at least 0; or 'auto'; or a schedule"),
        ("PPO", "hidden", "a tuple of whole numbers"),
        ("PPO", "obs_scale", "a tuple of numbers"),
        ("SAC", "target_entropy", "any number; or None"),
        ("DQfD", "margin", 'a number of at least 0; or a share of the largest reward such as "10%"'),
    ],
)
def test_the_reference_says_what_a_setting_takes(agent, setting, takes):
    assert reference.allowed(getattr(rlbook, agent).config_class.__dataclass_fields__[setting]) == takes


def test_american_spellings_lead_to_the_books():
    british = ["behaviour", "normalisation", "optimiser", "analysed", "centre", "labelled", "neighbours"]
    american = ["behavior", "normalization", "optimizer", "analyzed", "center", "labeled", "neighbors"]
    assert [spellings.american(word) for word in british] == american
    unchanged = ["noise", "rise", "four", "hour", "called", "controlled"]
    assert [spellings.american(word) for word in unchanged] == unchanged


def test_a_term_is_known_by_each_of_its_names_and_not_inside_another_word():
    names = {term.heading: term.names for term in terms.glossary()}
    assert names["upper confidence bound (UCB)"] == ["upper confidence bound", "UCB"]
    assert names["TD(λ)"] == ["TD(λ)"]
    assert names["bootstrap (statistics)"] == ["bootstrap"]
    assert terms.pattern("trajectory").findall("Trajectories, or a trajectory") == [
        "Trajectories",
        "trajectory",
    ]
    assert not terms.pattern("DQN").search("QR-DQN and dqn")
