"""A file of the documentation: its lines, its links and its anchors."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import regex
from markdown_it.token import Token

from gatewright.ci.docs.markdown import parse, plain
from gatewright.ci.docs.report import Check, Finding
from gatewright.core.errors import InputError
from gatewright.files.limits import MB
from gatewright.files.text import read_text, shown
from gatewright.suite.allowance import Deadline

MARKDOWN = (".md", ".markdown")
MAX_PAGE_BYTES = 5 * MB
PAGE_SECONDS, PAGE_SECONDS_PER_MB = 3, 10
_NOT_IN_SLUG = regex.compile(r"[^\p{Alphabetic}\p{M}\p{Nd}\p{Pc} -]")
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})


class Page:
    """Only Markdown has `blocks`."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, shown(path)
        text = read_text(path, MAX_PAGE_BYTES)
        self.lines = text.split("\n")
        deadline = Deadline(PAGE_SECONDS + PAGE_SECONDS_PER_MB * len(text) / MB)
        try:
            self.blocks, self._references = parse(text if path.suffix.lower() in MARKDOWN else "", deadline)
        except TimeoutError:
            problem = "the page takes too long to parse; put logs and data in a fenced block"
            raise InputError(self.name, problem) from None

    def finding(self, line: int, check: Check, problem: str) -> Finding:
        return Finding(self.name, line, check, problem)

    def tokens(self) -> Iterator[Token]:
        for block in self.blocks:
            yield block
            yield from block.children or ()

    def links(self) -> Iterator[tuple[int, str]]:
        """Each destination, with the line that it is written on: for a reference link, its definition's."""
        for token in self.tokens():
            if token.type in ("link_open", "image"):
                label = token.meta.get("label", "")
                if not label.startswith("^"):  # a footnote
                    line = self._references[label]["map"][0] + 1 if label else token.meta["line"]
                    yield line, str(token.attrs.get("href", token.attrs.get("src")))
            elif token.type in ("html_block", "html_inline"):
                yield from ((token.meta["line"] + down, url) for down, url in _Html(token.content).links)

    @cached_property
    def anchors(self) -> set[str]:
        named: set[str] = set()
        headings: list[str] = []
        for token in self.tokens():
            if token.type in ("html_block", "html_inline"):
                named.update(_Html(token.content).anchors)
        for block, following in pairwise([*self.blocks, None]):
            if block and following and block.type == "heading_open":
                headings.append(plain(following))
            elif block and block.type == "html_block":
                headings += _Html(block.content).headings
        return named | set(slugs(headings))


def slugs(headings: list[str]) -> list[str]:
    """As GitHub makes them: a repeat gets the first free number."""
    taken: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for heading in headings:
        slug = first = _NOT_IN_SLUG.sub("", heading.lower()).replace(" ", "-")
        while slug in taken:
            repeats[first] += 1
            slug = f"{first}-{repeats[first]}"
        taken[slug] = None
    return list(taken)


class _Html(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.links: list[tuple[int, str]] = []
        self.anchors: list[str] = []
        self.headings: list[str] = []
        self._in_heading = False
        # The parser raises on a `<![` that opens no known section.
        self.feed(text.replace("<![", "<!-"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name in ("href", "src"):
                self.links.append((self.getpos()[0] - 1, value.strip()))
            elif value and name in ("id", "name"):
                self.anchors.append(value)
        if tag in _HEADINGS:
            self._in_heading = True
            self.headings.append("")

    def handle_endtag(self, tag: str) -> None:
        self._in_heading &= tag not in _HEADINGS

    def handle_data(self, data: str) -> None:
        if self._in_heading:
            self.headings[-1] += data
