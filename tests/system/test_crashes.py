"""Signals, kills, a full disk and a lost database: finished trials are kept, and the run resumes."""

import asyncio
import json
import random
import resource
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest


def answer(seen):
    return seen.prompt if int(seen.prompt[1:]) % 5 else "wrong"


def stalling_after(number):
    """A script that answers so many calls, and an event for when the next one has arrived."""
    reached = threading.Event()

    async def script(seen):
        if seen.number >= number:
            reached.set()
            await asyncio.sleep(600)
        return answer(seen)

    return script, reached


@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_stopped_run_keeps_its_trials_and_resumes(project, serve, sent, code):
    script, reached = stalling_after(5)
    server = serve(script)
    stale = project.write("out/result.json", '{"verdict": "PROMOTE"}')
    with project.suite(20, candidate=server.model(), concurrency=1).start("run", "--out", "out") as run:
        assert reached.wait(60)
        if sent == signal.SIGKILL:
            time.sleep(1)  # the last group commit
        run.send_signal(sent)
        assert "Traceback" not in run.communicate(timeout=60)[0]
    assert run.returncode == code
    assert not stale.exists() or json.loads(stale.read_text())["status"] == "INTERRUPTED"
    stored = project.cli("report")
    assert (stored.result["status"], len(stored.trials)) == ("INTERRUPTED", 5)
    server.script = answer
    assert len(project.cli("run", "--resume", "last").trials) == 20
    assert len(server.seen) == 21


def test_20_kills_at_random_moments_lose_no_committed_trial(project, serve):
    async def script(seen):
        await asyncio.sleep(0.02)
        return answer(seen)

    server, chance = serve(script), random.Random(1)
    project.suite(500, candidate=server.model(), concurrency=4, gates={"accepted": 0.5})
    for kill in range(20):
        calls = len(server.seen) + chance.randint(1, 30)
        with project.start("run", *(["--resume", "last"] if kill else [])) as run:
            # Every fifth kill lands in start-up, where earlier trials are being carried over.
            deadline = time.monotonic() + (chance.uniform(0.3, 1.2) if kill % 5 == 4 else 60)
            while len(server.seen) < calls and time.monotonic() < deadline and run.poll() is None:
                time.sleep(0.002)
            run.kill()
    committed = {trial["case_id"] for trial in project.cli("report").trials}
    asked = len(server.seen)
    resumed = project.cli("run", "--resume", "last")
    assert committed.isdisjoint(f"c{seen.prompt[1:]}" for seen in server.seen[asked:])
    # In flight, plus the 100 ms of one group commit at 200 calls a second.
    assert len(server.seen) <= 500 + 20 * (4 + 20)
    assert (resumed.code, resumed.scores) == (0, project.run().scores)


def test_a_full_disk_is_a_clear_error_and_the_run_resumes(project, serve):
    def committed():
        with closing(sqlite3.connect(project.folder / ".gatewright/gatewright.db")) as store:
            return store.execute("SELECT count(*) FROM trials").fetchone()[0]

    async def script(seen):
        while seen.number == 5 and not committed():
            await asyncio.sleep(0.02)
        return seen.prompt + " " * 20_000

    project.suite(100, candidate=serve(script).model(), concurrency=1)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    with project.start("run", preexec_fn=limit_files) as run:
        printed = run.communicate(timeout=60)[0]
    assert run.returncode == 3
    assert "the store cannot be written" in printed
    assert "Traceback" not in printed
    resumed = project.cli("run", "--resume", "last")
    assert (resumed.code, len(resumed.trials)) == (0, 100)
    assert any(trial["carried_from"] for trial in resumed.trials)


def test_a_database_that_goes_away_is_a_clear_error_and_the_run_resumes(
    project, serve, postgres, postgres_url
):
    async def script(seen):
        await asyncio.sleep(0.05)
        return seen.prompt

    server = serve(script)
    url = postgres_url.replace("postgres@", "postgres:hunter2pass@")
    with project.suite(400, candidate=server.model(), concurrency=2).start("run", "--db", url) as run:
        while len(server.seen) < 30 and run.poll() is None:
            time.sleep(0.01)
        with postgres.stopped():
            printed = run.communicate(timeout=60)[0]
    assert run.returncode == 3
    assert "the store cannot be written" in printed
    assert "hunter2pass" not in printed
    server.script = lambda seen: seen.prompt
    resumed = project.cli("run", "--db", url, "--resume", "last")
    assert (resumed.code, len(resumed.trials)) == (0, 400)
    assert any(trial["carried_from"] for trial in resumed.trials)
