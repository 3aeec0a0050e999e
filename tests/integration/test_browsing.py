"""Pages of runs and cases, on both databases."""

import random
from datetime import date

import pytest

from gatewright.core.case import Case
from gatewright.core.failure import Category
from gatewright.experiment.workspace import Workspace
from gatewright.reports.case_rows import standing
from gatewright.store import browsing, tables
from gatewright.store.rows import trial_row
from tests.support.records import record, trial


@pytest.fixture(params=["sqlite", "postgresql"])
def workspace(request, tmp_path):
    db = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    with Workspace(tmp_path, db or str(tmp_path / "store.db")) as opened:
        yield opened


def store(workspace, carried=(), **fields):
    result = record().result
    for name, value in fields.items():
        setattr(result, name, value)
    return workspace.runs.start(result, {"fingerprint": "f"}, carried)


def test_runs_are_filtered_and_paged(workspace):
    for day in range(1, 8):
        lane, started_at = "smoke" if day % 2 else None, f"2026-03-0{day}T00:00:00+00:00"
        store(workspace, run_id=f"r{day}", name="a" if day < 7 else "b", lane=lane, started_at=started_at)
    wanted = browsing.RunFilter(suite="a", lane="smoke", since=date(2026, 3, 3))
    pages = [
        browsing.list_runs(workspace.database, wanted, before=last, size=1) for last in (None, "r5", "r3")
    ]
    assert [[run.run_id for run in page] for page in pages] == [["r5"], ["r3"], []]
    choices = browsing.filter_choices(workspace.database)
    assert (choices["suite"], choices["lane"]) == (["a", "b"], ["smoke"])


def test_the_filters_agree_with_the_report_on_the_latest_revisions(workspace):
    draw = random.Random(0)

    def made(at, arm, repeat):
        cause = draw.choice([None, None, Category.SIDE_EFFECT])
        return trial(
            f"c{at}", arm, draw.choice([None, 0, 0.1, 0.2, 1, 1]), repeat=repeat, error_category=cause
        )

    slots = [(arm, repeat) for arm in ("baseline", "candidate") for repeat in range(3)]
    carried = [(at, f"q{at}", Case(f"c{at}"), [made(at, *slot) for slot in slots]) for at in range(150)]
    run = store(workspace, carried)
    with run.database.write() as connection:
        again = [trial_row(run.number, at, made(at, *draw.choice(slots))) for at in range(150)]
        connection.execute(tables.trials.insert(), again)
    standings = {case.id: standing(trials, "candidate", True) for case, trials in run.cases()}
    for only in ("all", "failed", "worse", "better"):
        found, after = [], -1
        while page := browsing.list_cases(run, only, after=after, size=17):
            found, after = found + [line.case.id for line in page], page[-1].position
        expected = [
            case
            for case, (change, failed) in standings.items()
            if only in ("all", change, failed and "failed")
        ]
        assert found == expected != []
    for at in range(20):
        second = [each for each in run.trials_at([at])[at] if each.repeat == 1]
        assert browsing.list_trials(run, at, after=0, repeats=1) == second
