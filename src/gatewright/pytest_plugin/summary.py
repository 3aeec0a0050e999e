"""What ran and what did not, from the tests' reports, which xdist brings here from its workers."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pytest

from gatewright.pytest_plugin import lanes
from gatewright.pytest_plugin.testing import OUTCOME, REPORT, SPENT


class Summary:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._notes: dict[str, list[tuple[str, Any]]] = {}
        self._lanes_run: set[str] = set()
        self._skipped: defaultdict[str, set[str]] = defaultdict(set)
        self._any_test_ran = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        own = [str(value) for name, value in report.user_properties if name == lanes.PROPERTY]
        if report.skipped and not hasattr(report, "wasxfail"):
            for lane in own:
                self._skipped[lane].add(report.nodeid)
        elif report.when == "call" or report.failed:
            self._any_test_ran = True
            self._lanes_run.update(own)
        if any(name == OUTCOME for name, _ in report.user_properties):
            self._notes[report.nodeid] = report.user_properties

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        only_skipped = self._skipped and not self._any_test_ran
        if session.exitstatus == pytest.ExitCode.OK and (only_skipped or self._empty_lanes()):
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if lines := [*self._results(), *self._gaps()]:
            terminalreporter.section("gatewright")
            for line in lines:
                terminalreporter.line(line)

    def _empty_lanes(self) -> list[str]:
        """Those that were asked for, and in which no test ran."""
        if any(self._config.getoption(name, False) for name in ("collectonly", "setuponly")):
            return []
        return [lane for lane in lanes.asked_for(self._config) if lane not in self._lanes_run]

    def _results(self) -> Iterator[str]:
        spent = 0.0
        for test, notes in sorted(self._notes.items()):
            yield test
            for name, value in notes:
                if name == OUTCOME:
                    yield f"  {value}"
                elif name == REPORT:
                    yield f"  Report: {value.removeprefix(f'{self._config.invocation_params.dir}{os.sep}')}"
                elif name == SPENT:
                    spent += value
        if spent:
            yield f"Known spend: ${spent:,.4f}"

    def _gaps(self) -> Iterator[str]:
        skipped = [f"{lane} ({len(self._skipped[lane])})" for lane in lanes.LANES if lane in self._skipped]
        if skipped:
            yield f"NOT RUN  {', '.join(skipped)}. A lane that may cost money needs {lanes.OPTION}=NAME."
        for lane in self._empty_lanes():
            yield f"NOT RUN  The {lane} lane was asked for, but no test ran in it."
