"""Relative links, images and anchors lead somewhere. Other sites are not asked."""

import os
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import unquote

from gatewright.ci.docs.page import MARKDOWN, Page
from gatewright.ci.docs.report import Finding
from gatewright.ci.docs.tree import Tree
from gatewright.core.errors import InputError
from gatewright.core.text import nfc

# Another site, or a place for a template to fill in.
_NOT_A_FILE = re.compile(r"^[A-Za-z][\w+.-]*:|^//|\{[{%]|\$\{")
# A page is served from /owner/repository/blob/branch/, so that these are two folders above the root.
_GITHUB_TAB = re.compile(
    r"\.\./\.\./(issues|pulls?|wiki|releases|tags|actions|discussions|security|compare|commits?|tree|blob|raw"
    r"|labels|milestones|projects|graphs|fork)(/|$)"
)
_ALWAYS_THERE = re.compile(r"|top|readme|:~:.*", re.IGNORECASE)
_MAX_SUGGESTED_FROM = 200


class Links:
    def __init__(self, tree: Tree, pages: Iterable[Page]) -> None:
        self._tree = tree
        self._pages = {page.path: page for page in pages}

    def check(self, page: Page) -> Iterator[Finding]:
        for line, url in page.links():
            if not _NOT_A_FILE.search(unquote(url)):
                yield from self._follow(page, line, url)
        for token in page.tokens():
            if token.type == "undefined_reference":
                yield page.finding(token.meta["line"], "link", f"[{token.content}] has no definition")

    def _follow(self, page: Page, line: int, url: str) -> Iterator[Finding]:
        address, _, fragment = url.partition("#")
        written, _, query = address.partition("?")
        name, tree = unquote(written), self._tree
        start = tree.root if name.startswith("/") else page.path.resolve().parent
        path = Path(os.path.normpath(start / name.lstrip("/"))) if name else page.path
        if name and tree.is_repository and not path.is_relative_to(tree.root):
            if not _GITHUB_TAB.match(os.path.relpath(path, tree.root)):
                yield page.finding(line, "link", f"{name} is outside the repository")
        elif not (found := tree.spelling(path)):
            yield page.finding(line, "link", f"{name} does not exist")
        elif not tree.has(path):
            problem = f"{name} differs in letter case from {os.path.relpath(found, start)}"
            yield page.finding(line, "link", problem)
        elif "plain=1" not in query and (problem := self._lacks(found, unquote(fragment))):
            yield page.finding(line, "anchor", f"{name or 'this page'} {problem}")

    def _lacks(self, path: Path, fragment: str) -> str:
        path = self._tree.spelling(path / "README.md") or path if path.is_dir() else path
        if path.suffix.lower() not in MARKDOWN or _ALWAYS_THERE.fullmatch(fragment):
            return ""
        if path not in self._pages:
            try:
                self._pages[path] = Page(path)
            except InputError as error:
                return f"cannot be searched for #{fragment}: {error.problem}"
        anchors = self._pages[path].anchors
        wanted = fragment.removeprefix("user-content-")
        if not anchors.isdisjoint({fragment, wanted, wanted.lower(), nfc(wanted.lower())}):
            return ""
        nearest = len(anchors) <= _MAX_SUGGESTED_FROM and get_close_matches(wanted, sorted(anchors), 1, 0.8)
        return f"has no #{fragment}" + (f"; did you mean #{nearest[0]}?" if nearest else "")
