"""Suites and evaluations as tests. Every pytest session loads this, so the engine is imported only to run."""

from pathlib import Path

import pytest

from gatewright.pytest_plugin import lanes
from gatewright.pytest_plugin.suites import (
    SUITES_SETTING,
    SuiteFile,
    each_suite_once,
    find_suites,
    is_named_like_a_suite,
)
from gatewright.pytest_plugin.summary import Summary
from gatewright.pytest_plugin.testing import LaneRunner

_SUITES = pytest.StashKey[set[Path]]()
_RUNNER = pytest.StashKey[LaneRunner]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("gatewright").addoption(
        lanes.OPTION,
        action="append",
        default=[],
        choices=lanes.LANES,
        help="Run this lane's tests, which may cost money. Can be repeated.",
    )
    parser.addini(SUITES_SETTING, "Gatewright suites to collect, as paths or globs.", type="args")


def pytest_configure(config: pytest.Config) -> None:
    for marker, lane in lanes.MARKERS.items():
        when = "always runs" if lane == lanes.STATIC else f"runs only with {lanes.OPTION}={lane}"
        config.addinivalue_line("markers", f"{marker}: a test in Gatewright's {lane} lane, which {when}.")
    # An xdist worker sends its reports to the controller, which sums them up.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Summary(config), "gatewright-summary")


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    suites = config.stash[_SUITES] = find_suites(config)
    # Unless the user named what to run, a listed suite counts even where pytest would not look.
    if suites and config.args_source is not config.ArgsSource.ARGS:
        here = config.invocation_params.dir
        config.args += [str(suite) for suite in sorted(suites) if suite.is_relative_to(here)]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
    listed = file_path in parent.config.stash[_SUITES]
    if listed or (is_named_like_a_suite(file_path) and parent.session.isinitpath(file_path)):
        return SuiteFile.from_parent(parent, path=file_path)
    return None


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if lanes.FIXTURE in metafunc.fixturenames and len(marked := lanes.marked(metafunc.definition)) > 1:
        metafunc.parametrize(lanes.FIXTURE, marked, indirect=True)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    items[:] = each_suite_once(items)
    for item in items:
        if own := lanes.of_test(item):
            allowed = [lane for lane in own if lanes.may_run(lane, config)]
            item.user_properties += [(lanes.PROPERTY, lane) for lane in allowed or own]
            if not allowed:
                item.add_marker(pytest.mark.skip(reason=lanes.not_asked_for(own[0])))


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Reached only after a test that has passed so far."""
    if (runner := item.stash.get(_RUNNER, None)) and not runner.used:
        pytest.fail(f"nothing was evaluated: call {lanes.FIXTURE}.evaluate, or await it", pytrace=False)


@pytest.fixture
def gatewright_lane(request: pytest.FixtureRequest) -> LaneRunner:
    """Runs evaluations in this test's lane, and fails the test unless they clear their gate."""
    own = lanes.of_test(request.node) or [lanes.FULL]
    lane = next((lane for lane in own if lanes.may_run(lane, request.config)), None)
    if lane is None:
        pytest.skip(lanes.not_asked_for(own[0]))
    runner = LaneRunner(request.node, lane)
    request.node.stash[_RUNNER] = runner
    return runner
