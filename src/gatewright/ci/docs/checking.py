"""Finds the pages, and puts them through every check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os.path import relpath
from pathlib import Path

from gatewright.ci.docs.claims import false_claims
from gatewright.ci.docs.ids import duplicate_ids
from gatewright.ci.docs.leaks import leaks
from gatewright.ci.docs.links import Links
from gatewright.ci.docs.mermaid import broken_diagrams
from gatewright.ci.docs.page import MARKDOWN, Page
from gatewright.ci.docs.report import Check, DocsReport, Finding, NotRunError
from gatewright.ci.docs.tree import Tree
from gatewright.ci.docs.whitespace import whitespace_errors
from gatewright.ci.paths import matches
from gatewright.ci.pipeline import FILE_NAME, Pipeline
from gatewright.core.errors import InputError
from gatewright.curation.source import folders_up
from gatewright.files.text import shown
from gatewright.suite.environment import Environment

_PAGES = (*MARKDOWN, ".mdx", ".rst", ".adoc")
_WITHHELD = "there is a fault here too, which is not quoted because of what the line holds"


def check(path: Path) -> DocsReport:
    if not path.exists():
        raise InputError(shown(path), "there is no such file or folder", "Check the path and its spelling.")
    folder = (path if path.is_dir() else path.parent).resolve()
    tree, pipeline = _surroundings(folder)
    files = _pages_below(folder, tree, pipeline) if path.is_dir() else [folder / path.name]
    pages: list[Page] = []
    findings: set[Finding] = set()
    for file in files:
        try:
            pages.append(Page(file))
        except InputError as error:
            findings.add(Finding(shown(file), 1, "file", error.problem))
    findings.update(_findings_in_text(pages, tree, pipeline.settings.docs.private))
    with_tools: dict[Check, Iterator[Finding]] = {
        "mermaid": broken_diagrams(pages),
        "whitespace": whitespace_errors(pages, tree, pipeline),
    }
    not_run: dict[Check, str] = {}
    for name, found in with_tools.items():
        try:
            findings.update(found)
        except NotRunError as reason:
            not_run[name] = str(reason)
    return DocsReport(len(files), sorted(findings), not_run)


def _findings_in_text(pages: Sequence[Page], tree: Tree, private: Sequence[str]) -> Iterator[Finding]:
    leaked = [finding for page in pages for finding in leaks(page, private)]
    yield from leaked
    links, quoting = Links(tree, pages), list(duplicate_ids(pages))
    for page in pages:
        quoting += [*links.check(page), *false_claims(page, tree)]
    unquotable = {(finding.file, finding.line) for finding in leaked}
    redact = Environment().redactor().message
    for finding in quoting:
        withheld = (finding.file, finding.line) in unquotable
        yield replace(finding, problem=_WITHHELD if withheld else redact(finding.problem))


def _surroundings(folder: Path) -> tuple[Tree, Pipeline]:
    """Outside git, the root is the pipeline's folder, or else the working directory if it holds the pages."""
    above = folders_up(folder)
    file = next((each / FILE_NAME for each in above if (each / FILE_NAME).is_file()), None)
    if (above[-1] / ".git").exists():
        root = above[-1]
    else:
        root = file.parent if file else Path.cwd() if Path.cwd() in above else folder
    return Tree(root), Pipeline.load(file) if file else Pipeline.empty(root)


def _pages_below(folder: Path, tree: Tree, pipeline: Pipeline) -> list[Path]:
    pages = (file for file in tree.files_below(folder) if file.suffix.lower() in _PAGES)
    excluded = pipeline.settings.docs.exclude
    return [page for page in pages if not matches(relpath(page, pipeline.folder), excluded)]
