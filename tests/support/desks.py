"""A suite's review queue, in the store beside it."""

from contextlib import ExitStack

import pytest

from gatewright.experiment.workspace import Workspace
from gatewright.review.decisions import Submission
from gatewright.review.desk import Desk
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite


@pytest.fixture
def open_desk(project):
    """Call it once the suite is written."""
    with ExitStack() as stack:

        def opened(db=None):
            suite = Suite.load(project.folder / "gatewright.yaml", Environment(offline=True))
            return Desk(stack.enter_context(Workspace(project.folder, db)).database, suite)

        yield opened


def decide(desk, number, action="APPROVE_UNCHANGED", by="ana", **fields):
    return desk.decide(number, by, Submission(action=action, **fields))


def waiting(desk):
    return desk.page(decided=False, size=1000)
