"""The built site: what its pages hold, and what they do in a browser. The two share a file so as to share one build."""

import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest

pytest.importorskip("sphinx")

from bs4 import BeautifulSoup

import rlbook
from rlbook.exercises import ch05
from tools.website import terms

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(
    path.relative_to(ROOT) for path in ROOT.glob("book/**/[0-9]*.ipynb") if path.parent.name[0] != "."
)
CHAPTERS = [path for path in NOTEBOOKS if path.parent.name == "book"]
TD = "book/05_temporal_differences.html"
PHONE = {"viewport": {"width": 390, "height": 844}}
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Sphinx changes docutils for the whole process, so it gets one of its own."""
    folder = tmp_path_factory.mktemp("website")
    code = "import sys, pathlib; from tools.website import build; build.build(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", code, folder], cwd=ROOT, check=True)
    yield folder / "site"
    article.cache_clear()


@cache
def article(page):
    return BeautifulSoup(page.with_suffix(".html").read_bytes(), "html.parser").select_one("article")


def targets(element, selector="a"):
    return [unquote(link["href"]) for link in element.select(selector)]


def test_every_link_and_picture_leads_somewhere(site):
    pages = {
        page: page.read_text(encoding="utf-8") for page in site.rglob("*.html") if "_static" not in page.parts
    }
    ids = {page: set(re.findall(r'\bid="(.*?)"', text)) for page, text in pages.items()}
    broken = set()
    for page, text in pages.items():
        body = text[text.find("<article") : text.find("</article>")]
        for address in map(urlsplit, set(re.findall(r'<(?:a|img) [^>]*?(?:href|src)="(.*?)"', body))):
            target = Path(os.path.normpath(page.parent / unquote(address.path))) if address.path else page
            has_anchor = not address.fragment or unquote(address.fragment) in ids.get(target, ())
            if not address.scheme and not (target.is_file() and has_anchor):
                broken.add(f"{page.name}: {address.geturl()}")
    assert not broken


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_page_has_its_notebooks_folds_sliders_and_descriptions(site, path):
    page = article(site / path)
    cells = nbformat.read(ROOT / path, as_version=4).cells
    tags = [tag for cell in cells for tag in cell.metadata.get("tags", [])]
    prompts = [summary.text.strip() for summary in page.select("details.hide:not([open]) summary .collapsed")]
    assert prompts.count("Show the checks") == tags.count("claim")
    assert prompts.count("Show the imports") == tags.count("imports") == (path.parent.name != "labs")
    assert len(page.select("details.hint")) == len(page.select("details.solution")) == tags.count("exercise")
    assert len(page.select(".slider")) == sum("\nslider(" in "\n" + cell.source for cell in cells)
    assert "a slider sets it" not in page.text
    assert not [picture["alt"] for picture in page.select("img") if len(picture["alt"].split()) < 6]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_page_offers_its_own_notebook_and_the_wheel(site, path):
    how = article(site / path).select_one("details.run-it")
    notebook, wheel = ((site / path).parent / target for target in targets(how, "a[download]"))
    assert notebook.read_bytes() == (ROOT / path).read_bytes()
    assert f'pip install "./{wheel.name}[book' in how.text
    assert f"jupyterlab {notebook.name}" in how.text


def test_the_wheel_holds_the_library_as_it_is(site):
    (wheel,) = site.glob("*.whl")
    with zipfile.ZipFile(wheel) as files:
        for name in ("rlbook/agents/ppo.py", "gridworld/maps/cliff.txt", "rlbook/shipped/hopper/film.gif"):
            assert files.read(name) == (ROOT / name).read_bytes()
    assert wheel.name in targets(article(site / "index.html"))
    assert "Start reading" in article(site / "index.html").text
    assert "URL>" not in article(site / "index.html").text


def test_a_solution_on_the_page_can_be_pasted(site):
    section = article(site / TD).select_one("#q-learning-from-start-to-finish")
    name = re.search(r"ch05\.(\w+)\.check", section.text)[1]
    pasted = {}
    exec(section.select_one("details.solution pre").text, pasted)
    assert getattr(ch05, name).check(pasted[name])


@pytest.mark.parametrize("path", CHAPTERS[1:], ids=lambda path: path.name[:2])
def test_a_chapter_links_its_terms_its_sources_and_the_library(site, path):
    page = article(site / path)
    assert len(targets(page, "a.term")) == len(set(targets(page, "a.term"))) >= 5
    assert "../api/rlbook.notebook.html#rlbook.notebook.claim" in targets(page, "pre a.name")
    sources = page.select_one("#sources")
    assert sources.select("a[href*=bibliography]")
    cited = [link.text.strip("“”") for link in sources.select("a")]  # a few lead straight to the paper
    assert set(re.findall("“([A-Z][^”]{8,})”", sources.text)) <= set(cited)
    assert not page.select("a a")


def test_links_lead_to_the_right_entries(site):
    page = article(site / "book/25_ddpg_and_td3.html")
    links = {link.text: link["href"] for link in page.select("p a")}
    assert links["target policy smoothing"] == "../docs/glossary.html#term-target-policy-smoothing"
    assert links["rlbook.TD3"] == "../api/rlbook.agents.html#rlbook.agents.TD3"
    assert links["rlbook/agents/td3.py"] == "../rlbook/agents/td3.py.html"
    assert article(site / "rlbook/agents/td3.py.html").pre.text == (ROOT / "rlbook/agents/td3.py").read_text(
        "utf-8"
    )
    anchor = links["Deterministic Policy Gradient Algorithms"].partition("#")[2]
    assert article(site / "docs/bibliography.html").find(id=anchor).text.startswith("Silver")
    assert "TD3" not in [link.text for link in page.select("pre a.name")]  # the chapter's own class


def test_a_name_that_two_terms_share_leads_to_the_chapters_own(site):
    bandits = targets(article(site / "book/01_bandits.html"), "a.term")
    assert "../docs/glossary.html#term-prior-and-posterior" in bandits
    assert "../docs/glossary.html#term-prior" not in bandits


def test_every_term_is_marked_where_its_chapter_explains_it(site):
    pages = {
        home: (site / f"{home}.html").read_text("utf-8") for home in {term.home for term in terms.glossary()}
    }
    assert not [term.heading for term in terms.glossary() if f'id="{term.anchor}"' not in pages[term.home]]


def test_the_reference_has_types_methods_settings_and_sources(site):
    losses, agents = article(site / "api/rlbook.td.html"), article(site / "api/rlbook.agents.html")
    signature = losses.find(id="rlbook.td.q_nstep_td_error")
    assert "#rlbook.td.q_nstep_td_data" in targets(signature)
    assert "../_modules/rlbook/td/di_engine/scalar.html#q_nstep_td_error" in targets(signature)
    for agent in rlbook.agents.loading.AGENTS.values():
        assert all(
            agents.find(id=f"rlbook.agents.{agent.__name__}.{name}") for name in ("learn", "act", "save")
        )
    assert not agents.find(id="rlbook.agents.PPO.minibatches")
    settings = agents.find(id="rlbook.agents.ppo.PPOConfig").find_next("table")
    rows = {row.td.text.strip(): row.text for row in settings.select("tbody tr")}
    assert "schedule" in rows["clip_range"]
    assert "schedule" not in rows["n_epochs"]
    assert not [
        code.text
        for code in agents.select("code")
        if code.text.endswith("Config") and code.parent.name != "a"
    ]


def test_no_docstring_is_taken_for_a_numbered_list(site):
    assert not [page.name for page in site.glob("api/*.html") if article(page).select(".field-list ol")]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def visit(site):
    """A function that opens a page in a new window. The site is served from a subfolder, as many hosts do."""
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("needs Chromium")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=site.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    errors = []

    def open_page(address, **options):
        for context in browser.contexts:
            context.close()
        page = browser.new_page(**options)
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.goto(f"http://127.0.0.1:{server.server_port}/site/{address}")
        return settled(page)

    with server, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=OFFLINE)
        yield open_page
        server.shutdown()
    assert not [error for error in errors if "Failed to fetch" not in error]  # a search's excerpts, cut short


def settled(page):
    page.wait_for_selector("html[data-settled]", state="attached")
    return page


def search(visit, query):
    """The links that a search gives, best first."""
    page = visit(f"search.html?q={query}")
    page.get_by_text("Search finished").wait_for()
    return page.locator("ul.search li > a")


def is_on_screen(element):
    return 0 <= element.bounding_box()["y"] < element.page.viewport_size["height"]


def test_the_arrow_keys_move_a_slider_and_change_its_picture(visit):
    page = visit(TD)
    picture = page.locator(".cell_output:has(.slider) img")
    first = picture.screenshot()
    page.locator(".slider input").press("ArrowRight")
    picture.evaluate("picture => picture.decode()")
    assert page.locator(".slider output").inner_text() == "0.2"
    assert picture.get_attribute("alt").startswith("The figure at ε = 0.2.")
    assert picture.screenshot() != first


@pytest.mark.parametrize(
    "fold", ["details.hint", "details.solution", ".tag_claim details", ".tag_imports details"]
)
def test_a_fold_opens_with_a_click(visit, fold):
    details = visit(TD).locator(fold).first
    contents = details.locator(":scope > :is(p, div)").first
    assert not contents.is_visible()
    details.locator("summary").click()
    assert contents.is_visible()


@pytest.mark.parametrize(
    ("query", "chapter", "words"),
    [
        ("target networks", "09", "keeps a frozen copy"),
        ("behavior cloning", "14", "set of labelled examples"),
        ("maximization bias", "05", "selects for luck"),
        ("GAE", "16", "discounted sum of TD errors"),
        ("epsilon greedy", "01", "throws the scores away"),
        ("prioritized experience replay", "10", "by lottery"),
        ("PER", "10", "by lottery"),
        ("Riccati", "31", "Repeating those two equations"),
        ("lagoon", "29", "boat-racing game"),
    ],
)
def test_search_lands_on_the_explanation_and_marks_it(visit, query, chapter, words):
    results = search(visit, query)
    page = results.page
    assert f"/book/{chapter}_" in results.first.get_attribute("href")
    assert query == "lagoon" or "/docs/glossary.html" in results.nth(1).get_attribute("href")
    results.first.click()
    page.wait_for_url("**/book/**")
    assert is_on_screen(settled(page).locator("article p", has_text=words).locator(".highlighted").first)


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("save model", "docs/agents.html#saving-and-loading-a-trained-model"),
        ("resume training", "docs/agents.html#resuming-training"),
        ("my agent is not learning", "docs/agents.html#checking-an-agent-that-is-not-learning"),
        ("learning rate schedule", "docs/agents.html#schedules-for-the-learning-rate-and-other-settings"),
        ("custom environment", "docs/own-environment.html#write-a-custom-environment"),
        ("own environment", "docs/own-environment.html#"),
        ("gamma", "book/02_markov_decision_processes.html#term-discount-factor"),
        ("on-policy vs off-policy", "book/04_monte_carlo.html#term-behaviour-policy"),
        ("evaluate", "api/rlbook.training.html#rlbook.training.evaluate"),
    ],
)
def test_the_first_result_of_a_search_is_the_answer(visit, query, place):
    first = urlsplit(search(visit, query).first.get_attribute("href"))
    assert f"{first.path}#{first.fragment}".endswith(place)


def test_an_excerpt_is_from_the_article_and_not_from_its_menus(visit):
    page = visit("search.html?q=own environment")  # which is in a title, and so in that page's menus too
    excerpt = page.locator("ul.search li").first.locator("p.context").inner_text()
    assert excerpt.startswith("Your own environment This page goes")


@pytest.mark.parametrize("setting", ["gae_lambda", "learning_starts"])
def test_search_for_a_setting_lands_on_its_row(visit, setting):
    results = search(visit, setting)
    page = results.page
    results.first.click()
    page.wait_for_url(f"**/api/rlbook.agents.html*Config.{setting}")
    assert is_on_screen(settled(page).locator("table.settings tr:has(:target) .highlighted").first)


def test_a_word_far_down_a_page_is_scrolled_to(visit):
    page = visit("book/32_search_and_self_play.html?find=poker")
    assert is_on_screen(page.locator(".highlighted").first)
    assert page.evaluate("scrollY") > 5000


@pytest.mark.parametrize(
    "chapter", ["02_markov_decision_processes", "19_sac", "33_learning_from_preferences"]
)
def test_on_a_phone_an_equation_fits_or_says_that_it_does_not(visit, chapter):
    page = visit(f"book/{chapter}.html", **PHONE)
    hidden, signed = page.locator(".math").evaluate_all(
        """boxes => [
            boxes.map(box => [...box.querySelectorAll("mjx-c")].some(
                letter => letter.getBoundingClientRect().right > box.getBoundingClientRect().right + 2)),
            boxes.map(box => getComputedStyle(box, "::before").content.includes("Scroll"))]"""
    )
    assert any(hidden)
    assert all(has_sign for is_hidden, has_sign in zip(hidden, signed, strict=True) if is_hidden)
    assert not all(signed)
    moved = page.locator(".own-line mjx-container").evaluate_all(
        "all => all.map(formula => formula.offsetWidth)"
    )
    assert all(width > 150 for width in moved)  # a short formula stays in its sentence
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("address", ["index.html", "book/00_start_here.html"])
def test_a_film_waits_for_a_reader_who_wants_less_motion_and_can_be_stopped(visit, address):
    page = visit(address, reduced_motion="reduce")
    film, still = page.locator("img:has(+ canvas)").first, page.locator("canvas.still").first
    size = still.bounding_box()
    assert not film.is_visible()
    page.get_by_role("button", name="Play").first.click()
    film.evaluate("film => film.decode()")
    assert film.bounding_box()["height"] == pytest.approx(size["height"], abs=1)
    assert not still.is_visible()
    page.get_by_role("button", name="Stop").click()
    assert still.is_visible()
    assert not film.is_visible()


def test_on_a_phone_a_figure_opens_at_its_full_size(visit):
    page = visit(TD, **PHONE)
    page.locator("button.enlarge:visible").first.click()
    picture = page.locator("dialog.enlarged img")
    picture.evaluate("picture => picture.decode()")
    assert picture.bounding_box()["width"] == picture.evaluate("picture => picture.naturalWidth") > 390
    page.get_by_role("button", name="Close", exact=True).click()
    picture.wait_for(state="detached")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_theme_is_the_systems(visit, scheme):
    assert visit("index.html", color_scheme=scheme).locator("html").get_attribute("data-theme") == scheme
