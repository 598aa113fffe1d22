"""A Sphinx extension that links a chapter's terms to the glossary, and its citations to the bibliography.

It also enters each term in the search index twice: at the paragraph that explains it, and at its definition.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms import SphinxTransform

DOCS = Path(__file__).resolve().parents[2] / "docs"
GLOSSARY, BIBLIOGRAPHY = "docs/glossary", "docs/bibliography"
# These have an everyday sense too, or two senses in the book, so they are linked only where they are in bold.
AMBIGUOUS = {
    *("actor", "advantage", "agent", "atom", "attention", "baseline", "belief"),
    *("bias", "bootstrap", "branching", "control", "coverage", "damping", "deterministic"),
    *("environment", "episode", "features", "gate", "history", "invariant", "learner"),
    *("loss", "model", "observation", "planning", "policy", "prediction", "prior"),
    *("priority", "probe", "projection", "rank", "return", "reward", "run"),
    *("simulation", "state", "target", "time step", "worker"),
}


@dataclass(frozen=True)
class Term:
    """An entry of the glossary, and the page of the chapter that explains it."""

    heading: str
    definition: str
    home: str

    @property
    def anchor(self) -> str:
        return "term-" + re.sub(r"\W+", "-", self.heading.lower()).strip("-")

    @property
    def names(self) -> list[str]:
        """The ways of writing it. "upper confidence bound (UCB)" has two, and so has "actor and critic"."""
        text = re.sub(r" \([a-z ]+\)$", "", self.heading)
        return re.split(r", | and | \(", text.removesuffix(")") if " (" in text else text)

    @property
    def search_names(self) -> list[str]:
        """Its names, and what one would type for its Greek letter."""
        spelled_out = [name.replace("ε", "epsilon").replace("λ", "lambda") for name in self.names]
        symbols = ["gamma"] if self.heading == "discount factor" else []
        return list(dict.fromkeys([*self.names, *spelled_out, *symbols]))


@cache
def glossary() -> list[Term]:
    entries = re.findall(
        r"^### (.+)\n\n(.+)", (DOCS / "glossary.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    terms = []
    for heading, text in entries:
        home = re.findall(r"\]\(\.\./(book/\w+)\.ipynb", text)[-1]
        definition = re.sub(r" \[Chapter \d\d\].*$", "", text)
        terms.append(Term(heading, re.sub(r"\[(.*?)\]\(.*?\)|[$`*]", r"\1", definition), home))
    return terms


@cache
def titles() -> list[str]:
    """The title of each work in the bibliography."""
    text = (DOCS / "bibliography.md").read_text(encoding="utf-8")
    found = re.findall(r'^- .*?\(\d{4}\w?\)\. \[?["*](.+?)["*]', text, re.MULTILINE)
    return sorted(set(found), key=lambda title: (-len(title), title))


@cache
def pattern(name: str) -> re.Pattern[str]:
    """Matches a name or its plural. Only a name in lower case may have either case."""
    stem = (
        re.escape(name.removesuffix("y")) + "(?:y|ies)"
        if name.endswith("y")
        else re.escape(name) + "(?:e?s)?"
    )
    return re.compile(rf"(?<![\w-]){stem}(?![\w-]|\()", re.IGNORECASE if name.islower() else 0)


def prose(tree: nodes.Element) -> Iterator[nodes.Text]:
    """The pieces of text in paragraphs that are plain or emphasised, and are not links, code or formulas."""
    for text in list(tree.findall(nodes.Text)):
        parent = text.parent
        while isinstance(parent, nodes.strong | nodes.emphasis):
            parent = parent.parent
        if isinstance(parent, nodes.paragraph):
            yield text


def _position(text: nodes.Text) -> int:
    """Where it is among its parent's children. `index` would find the first that has the same letters."""
    return next(position for position, child in enumerate(text.parent) if child is text)


def address(page: str, target: str, anchor: str) -> str:
    """The relative address of a place on another page."""
    return f"{posixpath.relpath(target, posixpath.dirname(page) or '.')}.html#{anchor}"


def _link(text: nodes.Text, start: int, end: int, link: nodes.reference) -> list[nodes.Text]:
    """Make part of a text into a link, and return the pieces on either side."""
    link += nodes.Text(text[start:end])
    before, after = nodes.Text(text[:start]), nodes.Text(text[end:])
    position = _position(text)
    text.parent[position : position + 1] = [before, link, after]
    return [before, after]


def _paragraph(node: nodes.Node) -> nodes.Element:
    while not isinstance(node, nodes.paragraph):
        node = node.parent
    return node


class LinkTerms(SphinxTransform):
    default_priority = 500  # before quotes are curled, and before the index is collected

    def apply(self, **options: object) -> None:
        self.page = self.env.docname
        if self.page == GLOSSARY:
            self.mark_definitions()
        elif self.page == BIBLIOGRAPHY:
            self.mark_works()
        elif self.page.startswith("book/"):
            self.link_citations()
            self.link_terms()

    def index(self, term: Term, place: nodes.Element) -> None:
        place["ids"].append(term.anchor)
        entries = [("single", name, place["ids"][0], "main", None) for name in term.search_names]
        place += addnodes.index(entries=entries)

    def mark_definitions(self) -> None:
        sections = {section[0].astext(): section for section in self.document.findall(nodes.section)}
        for term in glossary():
            self.index(term, sections[term.heading])

    def mark_works(self) -> None:
        unmarked = list(titles())
        for item in self.document.findall(nodes.list_item):
            if title := next((title for title in unmarked if title in item.astext()), None):
                item["ids"].append(nodes.make_id(f"work {title}"))
                unmarked.remove(title)

    def link_citations(self) -> None:
        sections = self.document.findall(nodes.section)
        for sources in (section for section in sections if section[0].astext() == "Sources"):
            for title in [title for title in titles() if title in sources.astext()]:
                for text in prose(sources):
                    is_book = isinstance(text.parent, nodes.emphasis) and text == title
                    if is_book or f'"{title}"' in text:
                        start = 0 if is_book else text.index(f'"{title}"') + 1
                        uri = address(self.page, BIBLIOGRAPHY, nodes.make_id(f"work {title}"))
                        _link(text, start, start + len(title), nodes.reference(refuri=uri, internal=True))

    def link_terms(self) -> None:
        """Link each term once: where it is in bold, or else where it is first used."""
        everything = self.document.astext()
        self.linked: set[Term] = set()
        self.texts = list(prose(self.document))
        # The longest go first, or "policy gradient" would take the words of "policy gradient theorem".
        named = [
            (name, term) for term in glossary() for name in term.names if pattern(name).search(everything)
        ]
        # Of two terms with one name, a chapter means the one that it explains.
        own_names = {name for name, term in named if term.home == self.page}
        named = [(name, term) for name, term in named if term.home == self.page or name not in own_names]
        named.sort(key=lambda pair: -len(pair[0]))
        for name, term in named:
            self.link_first(name, term, in_bold=True)
        for name, term in named:
            if name not in AMBIGUOUS or term.home == self.page:
                self.link_first(name, term, in_bold=False)

    def link_first(self, name: str, term: Term, in_bold: bool) -> None:
        if term in self.linked:
            return
        for position, text in enumerate(self.texts):
            if isinstance(text.parent, nodes.strong) != in_bold:
                continue
            if match := (pattern(name).fullmatch(text) if in_bold else _outside_longer_terms(name, text)):
                if term.home == self.page:
                    self.index(term, _paragraph(text))
                uri = address(self.page, GLOSSARY, term.anchor)
                link = nodes.reference(refuri=uri, internal=True, reftitle=term.definition, classes=["term"])
                self.texts[position : position + 1] = _link(text, *match.span(), link)
                self.linked.add(term)
                return


@cache
def _longer_names(name: str) -> list[str]:
    return [
        other for term in glossary() for other in term.names if other != name and pattern(name).search(other)
    ]


def _outside_longer_terms(name: str, text: str) -> re.Match[str] | None:
    """The first use of a name that is not part of another, as "Q-learning" is of "soft Q-learning"."""
    for match in pattern(name).finditer(text):
        spans = [longer.span() for other in _longer_names(name) for longer in pattern(other).finditer(text)]
        if not any(start <= match.start() < end for start, end in spans):
            return match
    return None


def setup(app: Sphinx) -> None:
    app.add_transform(LinkTerms)
