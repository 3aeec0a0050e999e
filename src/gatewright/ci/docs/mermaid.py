"""Mermaid blocks can be drawn. Mermaid itself decides, in a process of its own: it cannot be interrupted."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator

from gatewright.ci.docs.page import Page
from gatewright.ci.docs.report import Finding, NotRunError
from gatewright.core.errors import InputError
from gatewright.core.extras import require_extra

# Mermaid's own `maxTextSize`.
_MAX_CHARS = 50_000
_SECONDS_EACH = 60
_UNEXPECTED = re.compile(r"got '(\w+)'$")


def broken_diagrams(pages: Iterable[Page]) -> Iterator[Finding]:
    diagrams = [
        (page, block)
        for page in pages
        for block in page.blocks
        if block.type == "fence" and block.info.lower().split()[:1] == ["mermaid"]
    ]
    faults = _faults([block.content for _, block in diagrams]) if diagrams else []
    for (page, block), fault in zip(diagrams, faults, strict=True):
        if fault:
            yield page.finding(block.meta["line"], "mermaid", fault)


def _faults(sources: list[str]) -> list[str]:
    try:
        require_extra("mermaidx", "docs", "")
        drawn = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(sources).encode(),
            capture_output=True,
            timeout=_SECONDS_EACH * len(sources),
            check=True,
        )
    except InputError as absent:
        raise NotRunError(f"{absent.problem}. {absent.fix}") from None
    except subprocess.SubprocessError:
        raise NotRunError("mermaidx crashed, or did not finish") from None
    return list(json.loads(drawn.stdout))


def _fault(source: str) -> str:
    """Mermaid's messages are not passed on: they quote the diagram, and count lines without its comments."""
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


if __name__ == "__main__":
    print(json.dumps([_fault(source) for source in json.load(sys.stdin)]))
