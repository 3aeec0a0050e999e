"""A task or a requirement is defined once. It may be mentioned anywhere."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from markdown_it.token import Token

from gatewright.ci.docs.markdown import plain
from gatewright.ci.docs.page import Page
from gatewright.ci.docs.report import Finding

_OPENING = re.compile(
    r"(?P<box>\[[ xX]\]\s+)?\[?(?P<id>(?:[A-Z][A-Z\d]*-)+\d+(?:\.\d+)*[a-z]?|T\d{3,})(?![\w-])\]?"
    r"(?P<mark>\s*[:.(—–]|\s+-\s)?"
)
# GPT-4, SHA-256 and CVE-2024-0001 have the same shape, and are none.
_SURELY_AN_ID = re.compile(r"(?:.*-)?(?:TASK|REQ|N?FR|US|AC|SC|STORY|EPIC|T|R)-.*|[A-Z-]+-0\d+|T\d+")
_ID_COLUMN = re.compile(r"(?:\w+ )?id|#", re.IGNORECASE)


def duplicate_ids(pages: Iterable[Page]) -> Iterator[Finding]:
    """Files of one name in several folders, such as each feature's tasks.md, each count from the start."""
    defined: dict[str, tuple[Page, int]] = {}
    for page in pages:
        own: dict[str, tuple[Page, int]] = {}
        for line, name in _definitions(page):
            first = own.get(name) or defined.get(name)
            if first and (first[0] is page or first[0].path.name != page.path.name):
                yield page.finding(line, "id", f"{name} is already defined at {first[0].name}:{first[1]}")
            own.setdefault(name, (page, line))
        for name, place in own.items():
            defined.setdefault(name, place)


def _definitions(page: Page) -> Iterator[tuple[int, str]]:
    column, has_ids = 0, False
    for opener, block in pairwise(page.blocks):
        column = 0 if opener.type == "tr_open" else column + (block.type == "inline")
        if block.type != "inline":
            continue
        text = plain(block)
        if opener.type == "th_open" and column == 1:
            has_ids = bool(_ID_COLUMN.fullmatch(text))
        opening = _OPENING.match(text)
        if not opening or not (opening["box"] or _SURELY_AN_ID.fullmatch(opening["id"])):
            continue
        markup = _markup_before(block, opening["id"])
        if opener.type == "paragraph_open":
            defines = bool(opening["box"] or opening["mark"]) or "strong_open" in markup
        else:
            defines = opener.type == "heading_open" or (opener.type == "td_open" and column == 1 and has_ids)
        if defines and "link_open" not in markup:
            yield block.meta["line"], opening["id"]


def _markup_before(block: Token, name: str) -> set[str]:
    markup = set()
    for token in block.children or ():
        if name in token.content:
            break
        markup.add(token.type)
    return markup
