"""Checks a repository's documentation."""

from pathlib import Path

from gatewright.ci.docs.report import DocsReport

__all__ = ["DocsReport", "check_docs"]


def check_docs(path: Path) -> DocsReport:
    """Check one page, or all below a folder. Needs neither a pipeline file nor git."""
    # Imported here, because every reader of a pipeline imports this package for its settings.
    from gatewright.ci.docs.checking import check

    return check(path)
