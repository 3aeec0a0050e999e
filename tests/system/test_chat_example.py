"""examples/chat-app, as its README runs it, with the app and the results in PostgreSQL."""

import json
import os
import re
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import psycopg
import pytest

from tests.support.server_process import ServerProcess, free_port

EXAMPLE = Path(__file__).parents[2] / "examples" / "chat-app"


class Chat:
    def __init__(self, project, database):
        self.project, self.database, self.port = project, database, free_port()
        self.env = {"BASE_URL": f"http://127.0.0.1:{self.port}", "PAUSE": "0", "TMPDIR": str(project.folder)}
        shutil.copytree(
            EXAMPLE, project.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.db*")
        )
        self.server = None
        # A busy machine must not make the generator the bottleneck.
        hooks = project.folder / ".hooks"
        hooks.mkdir()
        (hooks / "sitecustomize.py").write_text("import gatewright.load.vitals as v; v._NOTICEABLE_MS = 1e9")
        self.env["PYTHONPATH"] = str(hooks)

    def edit(self, name, old, new):
        path = self.project.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def serve(self, **variables):
        own = {"PORT": str(self.port), "DATABASE_URL": self.database, "SECONDS_A_WORD": "0.001"}
        folder, env = self.project.folder, os.environ | own | variables
        # Its own word that it listens: whatever answers on the port may be another process.
        command, log = [sys.executable, "-u", "app.py"], folder / "log"
        log.write_text("")
        self.server = ServerProcess(
            command, log, lambda: "Running on" in log.read_text(), cwd=folder, env=env
        )
        self.server.start()

    def cli(self, *arguments, **variables):
        return self.project.cli(*arguments, env=self.env | variables)

    def start_load(self):
        """Returns in the pause after the first batch."""
        process = self.project.start("load", "--db", self.database, env=self.env | {"PAUSE": "60"})
        deadline = time.monotonic() + 60
        while self.count("chat_tool_log") < 20:
            if process.poll() is not None or time.monotonic() > deadline:
                process.kill()
                pytest.fail(process.communicate()[0])
            time.sleep(0.05)
        assert self.test_users == 10
        return process

    def count(self, rows):
        with psycopg.connect(self.database) as db:
            return db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    @property
    def test_users(self):
        return self.count("chat_accounts WHERE name <> 'demo'")


@pytest.fixture
def chat(project, postgres_url):
    chat = Chat(project, postgres_url)
    yield chat
    if chat.server:
        chat.server.stop()


def test_ten_users_go_through_both_phases_graded_and_stored(chat):
    chat.serve()
    ran = chat.cli("load", "--db", chat.database)
    assert ran.code == 0, ran.printed
    phases = [(phase["name"], phase["requests"]) for phase in ran.result["phases"]]
    assert phases == [("simple", 45), ("complex", 45)]
    assert [trial["scores"] for trial in ran.trials] == [{"tools": 1, "contains": 1}] * 90
    assert Counter(trial["load"]["user"] for trial in ran.trials) == dict.fromkeys(range(10), 9)
    assert all(trial["cost_usd"] > 0 for trial in ran.trials)
    assert "handoff" in (ran.out / "report.md").read_text()
    assert chat.count("(SELECT DISTINCT body::json->>'input' FROM cases) AS inputs") == 90
    assert chat.count("(SELECT DISTINCT position FROM trials) AS answered") == 90
    assert chat.test_users == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_load_keeps_its_results_and_no_user(chat, number):
    chat.serve()
    with chat.start_load() as process:
        process.send_signal(number)
        printed = process.communicate(timeout=60)[0]
    assert (process.returncode, chat.test_users) == (130, 0), printed
    assert chat.count("runs") == 1


def test_the_next_run_removes_the_users_of_a_killed_one(chat):
    chat.serve()
    with chat.start_load() as process:
        process.kill()
    assert chat.test_users == 10
    ran = chat.cli("load", "--db", chat.database)
    assert (ran.code, chat.test_users) == (0, 0), ran.printed
    assert "an earlier run left: 10" in ran.printed


def test_the_surge_passes_on_sqlite_and_fails_its_gate_when_routing_breaks(chat):
    short = {"DURATION": "0.7", "RATE": "40"}
    chat.serve(DATABASE_URL="sqlite:///chat.db")
    ran = chat.cli("load", "surge.yaml", **short)
    assert ran.code == 0, ran.printed
    chat.server.stop()
    chat.edit("gateway.py", r"\border #?", r"\bparcel #?")
    chat.serve()
    ran = chat.cli("load", "surge.yaml", **short)
    assert ran.code == 1, ran.printed
    assert any("routing.exact" in gate["name"] for gate in ran.result["gates"] if gate["passed"] is False)


def test_the_commented_judge_grades_through_bedrock(chat, serve):
    async def haiku(seen):
        verdict = json.dumps({"reason": "It answers the question.", "label": "relevant"})
        return {
            "output": {"message": {"role": "assistant", "content": [{"text": verdict}]}},
            "stopReason": "end_turn",
            "usage": {"inputTokens": 300, "outputTokens": 20, "totalTokens": 320},
        }

    bedrock, suite = serve(haiku), chat.project.folder / "gatewright.yaml"
    suite.write_text(re.sub(r"# (- judge|  model)", r"\1", suite.read_text()))
    chat.serve()
    aws = {"AWS_REGION": "us-east-1", "AWS_BEARER_TOKEN_BEDROCK": "not-a-real-key"}
    ran = chat.cli("load", AWS_ENDPOINT_URL_BEDROCK_RUNTIME=bedrock.url, **aws)
    assert (ran.code, len(bedrock.seen)) == (0, 90), ran.printed
    assert {label for trial in ran.trials for label in trial["labels"].values()} == {"relevant"}


def test_the_small_suites_pass(chat):
    chat.serve()
    for suite in ("routing.yaml", "batch.yaml", "logging.yaml"):
        ran = chat.cli("run", suite)
        assert ran.code == 0, ran.printed
    assert chat.count("chat_accounts WHERE credits < 1000000") == 1


@pytest.mark.parametrize(
    ("suite", "file", "right", "wrong"),
    [
        ("routing.yaml", "gateway.py", '"shop"', '"finance"'),
        ("batch.yaml", "app.py", "for reply in replies", "for reply in reversed(replies)"),
        ("logging.yaml", "accounts.py", "for tool in tools if", "for tool in tools[:1] if"),
    ],
)
def test_a_small_suite_fails_when_its_part_is_broken(chat, suite, file, right, wrong):
    chat.edit(file, right, wrong)
    chat.serve()
    ran = chat.cli("run", suite)
    assert ran.code == 1, ran.printed
    assert {trial["status"] for trial in ran.trials} == {"success"}
