"""Mermaid blocks can be drawn. Mermaid itself decides."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from gatewright.ci.docs.page import Page
from gatewright.ci.docs.report import Finding, NotRunError
from gatewright.core.errors import InputError
from gatewright.core.extras import require_extra

# Mermaid's own `maxTextSize`.
_MAX_CHARS = 50_000
_UNEXPECTED = re.compile(r"got '(\w+)'$")


def broken_diagrams(pages: Iterable[Page]) -> Iterator[Finding]:
    for page in pages:
        for block in page.blocks:
            is_diagram = block.type == "fence" and block.info.lower().split()[:1] == ["mermaid"]
            if is_diagram and (problem := _fault(block.content)):
                yield page.finding(block.meta["line"], "mermaid", problem)


@cache
def _fault(source: str) -> str:
    """Mermaid's messages are not passed on: they quote the diagram, and count lines without its comments."""
    try:
        require_extra("mermaidx", "docs", "")
    except InputError as absent:
        raise NotRunError(f"{absent.problem}. {absent.fix}") from None
    import mermaidx  # type: ignore[import-untyped]

    if len(source) > _MAX_CHARS:
        return f"the diagram has more than Mermaid's limit of {_MAX_CHARS:,} characters"
    try:
        mermaidx.render(source).svg()
    except RuntimeError as error:
        if "UnknownDiagramError" in str(error):
            return "the block does not begin with a kind of diagram, such as `flowchart`"
        unexpected = _UNEXPECTED.search(str(error))
        return "Mermaid cannot draw this diagram" + (f": unexpected {unexpected[1]}" if unexpected else "")
    return ""
