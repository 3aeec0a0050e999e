"""How long each page takes with a full store: `python -m benchmarks.web_pages [sqlite] [postgresql]`."""

import json
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import httpx
from msgspec.structs import replace
from sqlalchemy import select, true

from gatewright.experiment.run import Experiment, RunOptions
from gatewright.experiment.workspace import Workspace
from gatewright.review.decisions import Submission
from gatewright.review.desk import Desk
from gatewright.review.from_runs import queue_run
from gatewright.store import Runs
from gatewright.store.rows import body, result_columns
from gatewright.store.tables import cases, runs, trials
from gatewright.store.tokens import Tokens
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite
from gatewright.web.app import create_app
from gatewright.web.site import Site
from tests.support.postgres import Postgres, find_programs
from tests.support.web import _running

TARGET_MS, SAMPLES = 300, 5
SMALL_RUNS, SMALL_CASES = 12_500, 20
LARGE_RUNS, LARGE_CASES = 5, 50_000
APP = """
def old(input): return f"{input} " + "word " * 60
def new(input): return "wrong" if input.endswith("00") else old(input)
"""


def real_run(folder, db, size):
    (folder / "app.py").write_text(APP)
    rows = ({"id": f"c{at}", "input": f"q{at}", "expected": f"q{at}"} for at in range(size))
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    arms = {"baseline": {"python": "app.py:old"}, "candidate": {"python": "app.py:new"}}
    suite = {"name": "bench", "dataset": "cases.jsonl", "checks": ["contains"], **arms}
    (folder / "gatewright.yaml").write_text(json.dumps(suite))
    return Experiment.of_file(folder / "gatewright.yaml", RunOptions(db=db)).run().result.run_id


def copy_run(run, prefix, copies):
    shared = {"fingerprint": prefix, "manifest": body(run.manifest)}
    ids = [f"{prefix}-{at}" for at in range(copies)]
    with run.database.write() as connection:
        rows = [shared | {"id": each} | result_columns(replace(run.result, run_id=each)) for each in ids]
        connection.execute(runs.insert(), rows)
        for table in (cases, trials):
            own = [runs.c.number if column.name == "run" else column for column in table.c]
            copied = select(*own).join_from(runs, table, true())
            copied = copied.where(runs.c.fingerprint == prefix, table.c.run == run.number)
            connection.execute(table.insert().from_select(list(table.c), copied))


def filled_site(folder, db, cleanup):
    small, large = (real_run(folder, db, size) for size in (SMALL_CASES, LARGE_CASES))
    workspace = cleanup.enter_context(Workspace(folder, db))
    stored = Runs(workspace.database)
    copy_run(stored.get(small), "small", SMALL_RUNS - 1)
    copy_run(stored.get(large), "large", LARGE_RUNS - 1)
    stored.finish(replace(stored.get("large-3").result, arms={}, comparison=None))
    desk = Desk(workspace.database, Suite.load(folder / "gatewright.yaml", Environment(offline=True)))
    queue_run(stored.get(large), cases=5_000)
    for entry in desk.page(decided=False, size=1_000):
        desk.decide(entry.number, "ana", Submission(action="APPROVE_UNCHANGED"))
    return Site(workspace, workspace.database, desk.suite, desk)


PAGES = {
    "Runs": "/",
    "Runs, a filter that none meets": "/?suite=bench&outcome=PROMOTE&since=2020-01-01",
    "Small run": "/runs/small-7",
    "Large run": "/runs/large-0",
    "Large run, worse cases": "/runs/large-0?only=worse",
    "Large run, a filter that no case meets": "/runs/large-0?only=better",
    "Large run, unfinished": "/runs/large-3",
    "Case": "/runs/large-0/cases/49000",
    "Trial": "/runs/large-0/cases/49000/trial?arm=candidate",
    "Small runs compared": "/compare?baseline=small-1&candidate=small-2",
    "Large runs compared": "/compare?baseline=large-0&candidate=large-1",
    "Queue": "/review",
    "Item": "/review/1",
    "Decisions": "/decisions",
    "Calibration": "/calibration",
}


def timed(client, path):
    started = time.perf_counter()
    status = client.get(path).raise_for_status().status_code
    return 1000 * (time.perf_counter() - started), status


def measure(client):
    """Prints a row for each page, and returns whether each met the target with its content."""
    met = True
    for path in ("/", "/runs/small-0", "/compare?baseline=small-3&candidate=small-4"):
        timed(client, path)  # the process imports its libraries
    for name, path in PAGES.items():
        started = time.perf_counter()
        first, status = timed(client, path)
        meanwhile = []
        while status == 202:
            meanwhile.append(timed(client, "/")[0])
            time.sleep(0.2)
            _, status = timed(client, path)
        ready = time.perf_counter() - started
        usual = median(timed(client, path)[0] for _ in range(SAMPLES))
        met &= max(1000 * ready, usual) < TARGET_MS
        waited = f"; ready after {ready:.1f} s, with Runs at {median(meanwhile):.0f} ms" if meanwhile else ""
        print(f"  {name}: first {first:.0f} ms, then {usual:.0f} ms{waited}", flush=True)
    return met


def benchmark(kind):
    with ExitStack() as cleanup:
        folder, cluster = (Path(cleanup.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
        db = None
        if kind == "postgresql":
            server = Postgres(find_programs(), cluster)
            server.start()
            cleanup.callback(server.stop)
            db = server.create_database()
        site = filled_site(folder, db, cleanup)
        if db:
            with site.database.read() as connection:  # as autovacuum would have by then
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM ANALYZE")
        headers = {"Authorization": f"Bearer {Tokens(site.database).add('ben', ['review'])}"}
        url = cleanup.enter_context(_running(create_app(site)))
        print(kind, flush=True)
        return measure(
            cleanup.enter_context(httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False))
        )


if __name__ == "__main__":
    outcomes = [benchmark(kind) for kind in sys.argv[1:] or ("sqlite", "postgresql")]
    sys.exit(None if all(outcomes) else f"MISSED: a page's content took more than {TARGET_MS} ms")
