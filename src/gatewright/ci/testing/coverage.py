"""Merges line coverage from LCOV and Cobertura reports."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from gatewright.ci.testing.junit import parse_xml
from gatewright.ci.testing.report import Coverage
from gatewright.core.errors import InputError
from gatewright.files.text import read_text, shown
from gatewright.reports.escaping import one_line

_Hits = Iterator[tuple[str, int, int]]


class MergedCoverage:
    """Files are named from `root`, so that a line that two layers reach counts once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._hits: defaultdict[str, Counter[int]] = defaultdict(Counter)

    def add(self, report: Path, folder: Path) -> None:
        """`folder` is where the runner ran."""
        text = read_text(report)
        try:
            hits = list(_cobertura(text, report, folder) if text.lstrip().startswith("<") else _lcov(text))
        except (ValueError, KeyError, OSError):
            hits = []
        if not hits:
            raise InputError(shown(report), "this is no LCOV or Cobertura report of any line")
        names = {file: os.path.relpath(folder / file, self._root) for file in {hit[0] for hit in hits}}
        for file, line, count in hits:
            self._hits[names[file]][line] += max(count, 0)  # gcov's counters can go below zero

    @property
    def total(self) -> Coverage | None:
        counts = [count for lines in self._hits.values() for count in lines.values()]
        return Coverage(sum(count > 0 for count in counts), len(counts)) if counts else None

    def lcov(self) -> str:
        rows = []
        for file, lines in sorted(self._hits.items()):
            rows += [f"SF:{one_line(file)}", *(f"DA:{line},{count}" for line, count in sorted(lines.items()))]
            rows += [f"LF:{len(lines)}", f"LH:{len(+lines)}", "end_of_record"]
        return "".join(f"{row}\n" for row in rows)


def _lcov(text: str) -> _Hits:
    file = ""
    for row in text.splitlines():
        key, _, value = row.strip().partition(":")
        if key == "SF":
            file = value
        elif key == "DA" and file:
            line, count, *_checksum = value.split(",")
            yield file, int(line), int(count)


def _cobertura(text: str, report: Path, folder: Path) -> _Hits:
    root = parse_xml(text, report)
    sources = [folder / (source.text or "").strip() for source in root.iter("source")]
    for unit in root.iter("class"):
        name = unit.attrib["filename"]
        file = next((str(source / name) for source in sources if (source / name).exists()), name)
        for line in unit.iterfind("lines/line"):
            yield file, int(line.attrib["number"]), int(line.attrib["hits"])
