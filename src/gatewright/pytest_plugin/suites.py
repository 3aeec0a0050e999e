"""A suite as a test file, with a test for each lane."""

import os
from collections.abc import Iterator
from glob import glob
from pathlib import Path
from typing import Any

import pytest

from gatewright.pytest_plugin.lanes import MARKERS
from gatewright.pytest_plugin.testing import LaneRunner

SUITES_SETTING = "gatewright_suites"


def find_suites(config: pytest.Config) -> set[Path]:
    """A pattern without a match is an error: a suite that was moved must not drop out unseen."""
    folder = config.inipath.parent if config.inipath else config.rootpath
    suites: set[Path] = set()
    for pattern in config.getini(SUITES_SETTING):
        matches = glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (Path.glob enters .venv)
        files = {path for match in matches if (path := Path(os.path.normpath(folder / match))).is_file()}
        if not files:
            raise pytest.UsageError(f"{SUITES_SETTING}: no file in {folder} matches {pattern!r}")
        suites |= files
    return suites


def is_named_like_a_suite(path: Path) -> bool:
    return path.name.endswith(("gatewright.yaml", "gatewright.yml"))


def each_suite_once(tests: list[pytest.Item]) -> list[pytest.Item]:
    """A suite that pytest reaches in two ways would be paid for twice."""
    kept = {(test.path, test.name): test for test in tests if isinstance(test, SuiteLane)}
    return [test for test in tests if not isinstance(test, SuiteLane) or kept[test.path, test.name] is test]


class SuiteFile(pytest.File):
    def collect(self) -> Iterator["SuiteLane"]:
        for marker, lane in MARKERS.items():
            test = SuiteLane.from_parent(self, name=lane)
            test.add_marker(marker)
            yield test


class SuiteLane(pytest.Item):
    def runtest(self) -> None:
        LaneRunner(self, self.name).run(self.path)

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"{self.parent.nodeid if self.parent else ''}: {self.name} lane"
