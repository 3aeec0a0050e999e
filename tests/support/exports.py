"""Runs that export, and ways to look at what they sent."""

from collections import Counter

import pytest

from gatewright.experiment.workspace import Workspace
from gatewright.tracing import deliver

APP = "def echo(input):\n    return input\n"
ECHO = {"python": "app.py:echo"}
VERDICT = '{"reason": "fine", "label": "pass"}'


@pytest.fixture
def exporting(project, langfuse, monkeypatch):
    """Writes a suite whose echo app exports to the fake Langfuse. The sender's pauses are short."""
    project.write("app.py", APP)
    for name in ("GATHER_SECONDS", "LOOK_AGAIN_SECONDS", "_FIRST_BACKOFF_SECONDS"):
        monkeypatch.setattr(f"gatewright.tracing.courier.{name}", 0.02)
    set_flush_seconds(monkeypatch, 60)

    def write(cases=3, required=False, **settings):
        return project.suite(cases, **{"candidate": ECHO, "langfuse": {"required": required}} | settings)

    return write


def set_flush_seconds(monkeypatch, seconds):
    monkeypatch.setattr("gatewright.tracing.export.FLUSH_SECONDS", seconds)


def sync(project, seconds=60, **options):
    with Workspace(project.folder) as workspace:
        return deliver(workspace.database, seconds, **options)


def roots(fake):
    return [span for span in fake.spans if not span.parent_id]


def children(fake, root):
    return [span for span in fake.spans if (span.trace_id, span.parent_id) == (root.trace_id, root.span_id)]


def assert_each_arrived_once(fake, trials):
    """An echo trial has two spans and three scores, and the run has one score."""
    assert Counter(Counter(span.span_id for span in fake.spans).values()) == {1: 2 * trials}
    assert len(fake.scores) == len({score["id"] for score in fake.scores}) == 3 * trials + 1
