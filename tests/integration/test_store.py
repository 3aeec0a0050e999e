"""The same tests on SQLite and on PostgreSQL."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, text

from gatewright.store import Database, Runs, schema, tables
from gatewright.store.database import store_url


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    return (
        str(tmp_path / "store.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")
    )


@pytest.fixture
def engine(db):
    engine = create_engine(store_url(db))
    yield engine
    engine.dispose()


def test_a_stored_run_is_reported_as_it_was(project, serve, db):
    server = serve(lambda seen: seen.prompt + "\x00 é 😀 '; --")
    cases = [{"id": f"é'{n}", "input": "a\x00", "expected": "a", "metadata": {"n": n}} for n in range(450)]
    ran = project.suite(cases, baseline=server.model(), candidate=server.model(), checks=["contains"]).run(
        db=db
    )
    again = project.cli("report", env={"GATEWRIGHT_DB": db})
    assert (again.trials, again.manifest) == (ran.trials, ran.manifest)
    assert again.result | {"artifacts": None} == ran.result | {"artifacts": None}
    assert len(ran.trials) == 900


def test_resume_and_cache(project, serve, db):
    server = serve()
    project.suite(250, candidate=server.model()).run(db=db, cache=True)
    assert project.run(db=db, resume="last").code == project.run(db=db, cache=True).code == 0
    assert len(server.seen) == 250


def test_several_runs_write_to_a_new_store_at_once(project, serve, db):
    project.suite(300, candidate=serve().model())
    runs = [project.start("run", "--db", db) for _ in range(4)]
    printed = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 4, printed
    database = Database(store_url(db))
    stored = Runs(database).with_fingerprint(Runs(database).get("last").manifest["fingerprint"], 10)
    assert [sum(len(trials) for _, trials in run.cases()) for run in stored] == [300] * 4
    database.close()


def test_the_migrations_lead_to_todays_tables(engine):
    with engine.begin() as connection:
        schema.migrate(connection)
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        assert schema.revision_of(connection, "") == tables.REVISION


def test_a_store_from_a_newer_version_is_refused_untouched(project, serve, db, engine):
    server = serve()
    project.suite(candidate=server.model()).run(db=db)
    with engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    ran = project.run(db=db)
    assert (ran.code, len(server.seen)) == (2, 1)
    assert "Upgrade Gatewright" in ran.reason
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM runs")) == 1
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == "9999"


def test_an_unknown_run_names_the_latest(project, serve, db):
    run_id = project.suite(candidate=serve().model()).run(db=db).result["run_id"]
    ran = project.cli("report", "nope", "--db", db)
    assert ran.code == 2
    assert run_id in ran.printed


def test_a_file_that_is_no_database_is_left_alone(project, serve):
    path = project.write("notes.db", "my notes " * 200)
    ran = project.suite(candidate=serve().model()).run(db=str(path))
    assert (ran.code, path.read_text()) == (3, "my notes " * 200)
    assert "not a database" in ran.reason
