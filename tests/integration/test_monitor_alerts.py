"""Who is told, and how often."""

import json
from concurrent.futures import ThreadPoolExecutor
from time import time

import pytest
from aiohttp import web

from gatewright.monitor.alerts import look_and_alert
from gatewright.monitor.rounds import Monitor
from gatewright.monitor.status import Scope, freeze
from tests.support.monitors import CITES, send, stream


def test_a_regression_in_1000_records_is_one_alert(watching, serve):
    hook = serve(lambda seen: {})
    watch = watching([CITES | {"gate": 0.95}], webhook=hook.url)
    monitor = Monitor(watch)
    records = stream(600, good=0.98, model="a") + stream(400, good=0.6, seed=1, completes=0.8, model="b")
    for start in range(0, 1000, 20):
        send(watch, records[start : start + 20])
        if start == 300:
            freeze(watch, time(), Scope())
        done = monitor.round()
        assert start >= 600 or not hook.seen
    assert sum(each.standing == "breach" for each in done.status.findings) > 3
    assert [seen.json["kind"] for seen in hook.seen] == ["breach"]


def test_recovery_is_told_and_a_relapse_waits_for_the_cooldown(watching):
    watch, now = watching(), time()

    def kinds(minutes):
        return [alert.kind for alert in look_and_alert(watch, now + 60 * minutes)[1]]

    send(watch, stream(50, good=0))
    assert (kinds(0), kinds(1)) == (["breach"], [])
    send(watch, stream(350, seed=1))
    assert kinds(2) == []
    send(watch, stream(200, seed=2))
    assert kinds(3) == ["recovery"]
    send(watch, stream(200, good=0, seed=3))
    assert (kinds(29), kinds(31), kinds(50)) == ([], ["breach"], [])


def test_no_traffic_is_no_recovery(watching):
    send(watch := watching(max_silence=None), stream(50, good=0))
    assert look_and_alert(watch, time())[1]
    assert not look_and_alert(watch, time() + 200_000)[1]


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_several_monitors_send_one_alert(watching, serve, store, request):
    hook, db = (
        serve(lambda seen: {}),
        request.getfixturevalue("postgres_url") if store == "postgres" else None,
    )
    watches = [watching(db=db, webhook=hook.url) for _ in range(4)]
    send(watches[0], stream(50, good=0))
    with ThreadPoolExecutor() as pool:
        rounds = list(pool.map(lambda watch: Monitor(watch).round(), watches))
    assert sum(len(each.alerts) for each in rounds) == len(hook.seen) == 1


def test_a_webhook_that_is_down_loses_nothing(watching, serve):
    hook = serve(lambda seen: web.Response(status=503))
    watch = watching(webhook=hook.url)
    for records in (stream(50, good=0), stream(1000, seed=1)):
        send(watch, records)
        assert "HTTP 503" in Monitor(watch).round().gathered.problems[0]
    hook.script = lambda seen: {}
    assert [Monitor(watch).round().exit_code for _ in range(2)] == [0, 0]
    assert [(seen.json["id"], seen.json["kind"]) for seen in hook.seen[2:]] == [
        (1, "breach"),
        (2, "recovery"),
    ]


@pytest.mark.parametrize("form", ["slack", "discord"])
def test_text_in_an_alert_stays_text(watching, serve, form):
    hook, hostile = serve(lambda seen: {}), "``` @everyone <!channel>\n[a](b)"
    watch = watching(webhook=hook.url, webhook_format=form)
    send(watch, stream(100, model="a"))
    freeze(watch, time(), Scope())
    send(watch, stream(100, good=0, seed=1, model=hostile))
    Monitor(watch).round()
    message = hook.seen[0].json
    if form == "slack":
        assert message["text"] == "Gatewright: breach"
        assert message["blocks"][0]["text"]["type"] == "plain_text"
    else:
        assert message["allowed_mentions"] == {"parse": []}
        assert message["content"].count("```") == 2
    assert "@everyone" in json.dumps(message)


def test_the_command_keeps_the_webhook_secret(project, closed_url):
    monitor = {"file": "log.jsonl", "webhook": "${HOOK}"}
    project.write("app.py", "def answer(input):\n    return '[source]'\n")
    project.suite(checks=[CITES], monitor=monitor, candidate={"python": "app.py:answer"})
    project.jsonl("log.jsonl", stream(100, good=0.2))
    assert project.run().code == 0
    ran = project.cli("monitor", "--once", "--json", env={"HOOK": f"{closed_url}/T0/hush-hush"}, out=False)
    said = json.loads(ran.printed)
    assert (ran.code, said["outcome"], said["new"], len(said["alerts"])) == (1, "breach", 100, 1)
    assert "cannot be reached" in said["problems"][0]
    mistyped = project.cli("monitor", "--once", env={"HOOK": "hooks/hush-hush"}, out=False)
    assert mistyped.code == 2
    stored = b"".join(path.read_bytes() for path in project.folder.glob(".gatewright/*.db*"))
    assert b"hush-hush" not in stored + (ran.printed + mistyped.printed).encode()
    assert project.cli("monitor", "--once", "--release", "none", out=False).code == 3
    assert "of 100 records" in project.cli("monitor", "--freeze", "--since", "1h", out=False).printed
