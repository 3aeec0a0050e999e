"""Exports as a process shows them: signals, and the `sync` command."""

import asyncio
import json
import signal
from threading import Event

import pytest

from tests.support.exports import assert_each_arrived_once, roots
from tests.support.langfuse import SECRET_KEY


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_shutdown_flushes_the_finished_trials(exporting, serve, langfuse, number):
    stuck = Event()

    async def answer_three(seen):
        if seen.number >= 3:
            stuck.set()
            await asyncio.Event().wait()
        return seen.prompt

    project = exporting(9, candidate=serve(answer_three).model(), concurrency=1)
    with project.start("run") as process:
        assert stuck.wait(120)
        process.send_signal(number)
        process.communicate(timeout=120)
    assert (process.returncode, len(roots(langfuse)), len(langfuse.scores)) == (130, 3, 9)


def test_sync_shows_the_backlog_and_sends_it(exporting, langfuse):
    project = exporting()
    assert project.cli("sync", out=False).code == 2
    assert project.cli("run", env={"LANGFUSE_SECRET_KEY": "mistyped"}).code == 0
    shown = project.cli("sync", "--status", out=False)
    assert (shown.code, shown.printed.split()[0]) == (3, "langfuse")
    assert "16 pending, 0 rejected.\n  HTTP 401 (check the keys)" in shown.printed
    keyless = project.cli("sync", env={"LANGFUSE_SECRET_KEY": ""}, out=False)
    assert (keyless.code, "LANGFUSE_SECRET_KEY is not set" in keyless.printed) == (3, True)
    sent = project.cli("sync", "--json", env={"LANGFUSE_SECRET_KEY": SECRET_KEY}, out=False)
    assert sent.code == 0
    assert json.loads(sent.printed) == {"sent": 16, "backlog": [], "obstacles": [], "discarded": 0}
    assert_each_arrived_once(langfuse, 3)


def test_what_was_rejected_fails_sync_until_it_is_discarded(exporting, langfuse):
    langfuse.reject(path="/scores")
    project = exporting()
    project.run()
    refused, discarded = (project.cli("sync", *more, out=False) for more in ([], ["--discard"]))
    assert (refused.code, discarded.code) == (3, 0)
    assert discarded.printed.startswith("Spans and scores discarded: 1.")
