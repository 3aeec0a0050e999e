"""Which lane a test is in, and whether that lane was asked for."""

import pytest

# `full` is a run without a lane. The engine's own names are not imported, as that would load pydantic.
STATIC, FULL = "static", "full"
LANES = (STATIC, "smoke", "nightly", "promotion", FULL)
MARKERS = {f"gatewright_{lane}": lane for lane in LANES}
OPTION, FIXTURE, PROPERTY = "--gatewright-lane", "gatewright_lane", "gatewright.lane"


def marked(test: pytest.Item) -> list[str]:
    """A test's own markers replace those of its class or module."""
    for node in reversed(test.listchain()):
        if found := {MARKERS[mark.name] for mark in node.own_markers if mark.name in MARKERS}:
            return sorted(found, key=LANES.index)
    return []


def of_test(test: pytest.Item) -> list[str]:
    """Empty for a test that has nothing to do with Gatewright."""
    if FIXTURE not in getattr(test, "fixturenames", ()):
        return marked(test)
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    return [parameters[FIXTURE]] if FIXTURE in parameters else marked(test) or [FULL]


def asked_for(config: pytest.Config) -> list[str]:
    return list(dict.fromkeys(config.getoption(OPTION)))


def may_run(lane: str, config: pytest.Config) -> bool:
    return lane == STATIC or lane in asked_for(config)


def not_asked_for(lane: str) -> str:
    return f"the {lane} lane may cost money, and runs only with {OPTION}={lane}"
