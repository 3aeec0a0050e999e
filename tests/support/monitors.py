"""A suite under watch, and streams of production records."""

import random
from contextlib import ExitStack

import pytest

from gatewright.experiment.workspace import Workspace
from gatewright.monitor.intake import take
from gatewright.monitor.record import record_from
from gatewright.monitor.watch import Watch
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite

CITES = {"contains": "[source]", "name": "cites"}


@pytest.fixture
def watching(project):
    """Writes a suite with these `monitor` settings. Call it again for a second process's view."""
    with ExitStack() as stack:

        def opened(checks=(CITES,), db=None, suite=None, **monitor):
            project.suite(checks=list(checks), monitor=monitor, **{"name": "shop"} | (suite or {}))
            loaded = Suite.load(project.folder / "gatewright.yaml", Environment())
            return Watch(loaded, stack.enter_context(Workspace(project.folder, db)), stack)

        yield opened


def stream(number, good=1.0, seed=0, completes=1.0, **fields):
    """Records of which the share `good` cite a source. Another seed gives other ids."""
    draw = random.Random(seed)
    return [
        {
            "id": f"{seed}-{index}",
            "input": f"question {index}",
            "output": "It is in stock [source]" if draw.random() < good else "It is in stock",
            "error": None if draw.random() < completes else "upstream failed",
            "latency_ms": draw.lognormvariate(6, 0.6),
            "cost_usd": draw.lognormvariate(-6, 0.8),
        }
        | fields
        for index in range(number)
    ]


def send(watch, records):
    return take(watch, (record_from(each, "test") for each in records))


def finding(status, name):
    return next(each for each in status.objectives if each.name == name)
