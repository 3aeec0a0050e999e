import asyncio
import json
import signal
import time
from collections import Counter

import jsonschema
import pytest
from aiohttp import web

from gatewright.experiment.authoring.schemas import result_schema, suite_schema
from gatewright.experiment.run import RunOptions
from gatewright.load import vitals
from gatewright.load.run import LoadTest
from tests.support.evidence import trial as made_trial
from tests.support.project import Ran

READ = {"delta": "delta.text", "output": "answer.text", "tools": "thinking.tool", "cost": "complete.usd"}
CASES = [
    {"id": f"c{n}", "input": f"q{n}", "expected": f"q{n}", "metadata": {"hard": n >= 20, "tool": "ab"[n % 2]}}
    for n in range(30)
]
USERS = """
    def create(index): return {"id": index, "token": f"canary-token-{index}"}
    def remove(user): open("removed", "a").write(f"{user['id']} ")
"""


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not make the generator the bottleneck. Tests of that undo this."""
    monkeypatch.setattr(vitals, "_NOTICEABLE_MS", 60_000)


def chat(seconds=0.02, tools=lambda text: ["ab"[int(text[1:]) % 2]]):
    async def script(seen):
        if seen.raw.method == "GET":
            return {"ok": True}
        text = seen.json["input"]
        reply = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await reply.prepare(seen.raw)
        await asyncio.sleep(seconds)
        events = [("thinking", {"tool": tool}) for tool in tools(text)]
        for name, data in [*events, ("answer", {"text": text}), ("complete", {"usd": 0.001})]:
            await reply.write(f"event: {name}\ndata: {json.dumps(data)}\n\n".encode())
        return reply

    return script


def write(project, server, *phases, headers=None, load=None, **settings):
    app = {"http": server.url, "read": READ, "headers": headers or {}}
    settings = {"checks": ["equals", {"tools": "{{ metadata.tool }}"}]} | settings
    return project.suite(CASES, candidate=app, load={"phases": list(phases), **(load or {})}, **settings)


def load(project, server, *phases, **settings):
    out = write(project, server, *phases, **settings).folder / "loaded"
    outcome = LoadTest.of_file(project.folder / "gatewright.yaml", RunOptions(out=out)).run()
    return Ran(outcome.result.exit_code, out)


def test_batches_send_each_matching_case_once(project, serve):
    server = serve(chat(0.2))
    simple = {"name": "simple", "where": {"hard": False}, "batch": 10, "pause": 0.3}
    ran = load(project, server, simple, {"name": "complex", "where": {"hard": True}, "batch": 5})
    assert (ran.code, server.peak, len(server.seen)) == (0, 10, 30)
    assert [(phase["name"], phase["requests"]) for phase in ran.result["phases"]] == [
        ("simple", 20),
        ("complex", 10),
    ]
    assert (
        ran.result["phases"][0]["latency_ms"]["p50"] >= ran.result["phases"][0]["first_byte_ms"]["p50"] >= 200
    )
    sent = sorted(trial["load"]["sent_s"] for trial in ran.trials if trial["phase"] == "simple")
    assert sent[10] - sent[9] >= 0.45
    assert ran.result["spent_usd"] == pytest.approx(0.03)
    assert project.cli("report").result["phases"] == ran.result["phases"]


def test_a_fixed_concurrency_is_reached(project, serve):
    server = serve(chat(1.5))
    ran = load(project, server, {"name": "steady", "concurrency": 150, "requests": 150})
    assert (server.peak, max(trial["load"]["in_flight"] for trial in ran.trials)) == (150, 150)


def test_a_slow_server_cannot_hide_its_queue_from_a_fixed_rate(project, serve):
    one_at_a_time, reply = asyncio.Lock(), chat(0.05)

    async def script(seen):
        async with one_at_a_time:
            return await reply(seen)

    phase = {"name": "surge", "rate": 50, "duration": 1, "gates": {"latency_ms.p95": {"max": 500}}}
    ran = load(project, serve(script), phase)
    assert (ran.result["phases"][0]["requests"], ran.code) == (50, 1)
    assert ran.result["phases"][0]["latency_ms"]["p95"] > 1300


def test_outages_count_against_the_app_and_are_not_retried(project, serve):
    reply = chat()
    server = serve(lambda seen: web.Response(status=503) if seen.number % 3 == 0 else reply(seen))
    ran = load(project, server, {"name": "all", "concurrency": 3})
    assert (ran.code, len(server.seen)) == (1, 30)
    assert Counter(trial["status"] for trial in ran.trials) == {"success": 20, "error": 10}


def test_routing_is_matched_exactly_and_by_containing(project, serve):
    server = serve(chat(tools=lambda text: ["a", "b"] if text == "q1" else ["a"]))
    phase = {"name": "all", "batch": 10, "gates": {"routing.exact": 0.9}}
    ran = load(project, server, phase, load={"tools": ["a", "b", "unused"]})
    marks = [trial["load"] for trial in ran.trials]
    assert [sum(mark[name] for mark in marks) for name in ("routing_exact", "routing_contains")] == [15, 16]
    assert (ran.code, "unused" in (ran.out / "report.md").read_text()) == (1, True)


def test_each_request_of_a_case_has_its_own_routing(project, serve):
    calls = [["a"], ["a"], ["b"], ["a", "b"], ["a"]]
    phase = {"name": "one", "where": {"hard": False, "tool": "a"}, "concurrency": 1, "requests": 50}
    rounds = (tools for tools in calls for _ in range(10))
    ran = load(project, serve(chat(0, tools=lambda _: next(rounds))), phase)
    marks = [trial["load"] for trial in ran.trials if trial["case_id"] == "c0"]
    assert [mark["routing_exact"] for mark in marks] == [True, True, False, False, True]
    assert [mark["routing_contains"] for mark in marks] == [True, True, False, True, True]


def test_the_judge_is_asked_only_after_the_load(project, serve):
    app = serve(chat())
    seen_by_then = []

    def grade(seen):
        seen_by_then.append((len(app.seen), app.in_flight))
        return json.dumps({"reason": "", "label": "hallucinated" if "q7" in seen.prompt else "relevant"})

    phase = {"name": "all", "batch": 10, "gates": {"grades.hallucinated": {"max": 0.02}}}
    ran = load(project, app, phase, checks=[{"judge": "relevance", **serve(grade).model()}])
    assert (ran.code, seen_by_then) == (1, [(30, 0)] * 30)


def test_checks_see_the_real_answer_and_tokens_are_kept_out(project, serve):
    project.write("users.py", USERS)

    async def echo_token(seen):
        return {"answer": {"text": seen.headers["Authorization"]}}

    users = {"count": 3, "setup": "users.py:create", "teardown": "users.py:remove"}
    server = serve(echo_token)
    settings = {"checks": [{"regex": r"token-\d"}], "headers": {"Authorization": "Bearer {{ user.token }}"}}
    ran = load(
        project, server, {"name": "all", "batch": 6}, load={"users": users, "preflight": {}}, **settings
    )
    assert Counter(seen.headers["Authorization"][-1] for seen in server.seen) == {"0": 11, "1": 11, "2": 11}
    assert ran.result["arms"]["candidate"]["accepted"] == 30
    files = [file for file in project.folder.rglob("*") if file.is_file() and "users" not in file.name]
    assert not any(b"canary-token" in file.read_bytes() for file in files)


@pytest.mark.parametrize("failing", ["GET", "POST"])
def test_a_failed_preflight_sends_no_load_and_leaves_no_user(project, serve, failing):
    project.write("users.py", USERS)
    server = serve(lambda seen: web.Response(status=401) if seen.raw.method == failing else {})
    users = {"count": 2, "setup": "users.py:create", "teardown": "users.py:remove"}
    ran = load(
        project,
        server,
        {"name": "all", "batch": 6},
        load={"users": users, "preflight": {"health": server.url}},
    )
    assert (ran.code, ran.trials, "preflight" in ran.reason) == (3, [], True)
    removed = project.folder / "removed"
    assert sorted(removed.read_text().split()) == ["0", "1"] if failing == "POST" else not removed.exists()


def test_a_field_that_users_lack_is_a_mistake_in_the_suite(project, serve):
    project.write("users.py", USERS)
    server, headers = serve(chat()), {"Authorization": "Bearer {{ user.tokn }}"}
    users = {"count": 2, "setup": "users.py:create", "teardown": "users.py:remove"}
    ran = load(project, server, {"name": "all", "batch": 6}, load={"users": users}, headers=headers)
    assert (ran.code, server.seen, (project.folder / "removed").read_text()) == (2, [], "0 1 ")
    assert "tokn" in ran.reason
    assert "index, name, id, token" in ran.reason


def test_a_second_signal_still_leaves_no_user(project, serve):
    project.write(
        "users.py",
        """
        import os, pathlib, signal, time
        def create(index): return {"id": index}
        def remove(user):
            if not os.path.exists("signalled"):
                pathlib.Path("signalled").touch()
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(1)
            open("removed", "a").write(f"{user['id']} ")
        """,
    )
    server, users = serve(chat()), {"count": 3, "setup": "users.py:create", "teardown": "users.py:remove"}
    phase = {"name": "steady", "concurrency": 2, "duration": 120}
    with write(project, server, phase, load={"users": users}).start("load") as run:
        while not server.seen and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(signal.SIGTERM)
        run.communicate(timeout=60)
    assert (run.returncode, set((project.folder / "removed").read_text().split())) == (130, {"0", "1", "2"})


def test_a_generator_that_cannot_keep_up_is_no_result(project, serve, monkeypatch):
    monkeypatch.setattr(vitals, "_NOTICEABLE_MS", 50)
    ran = load(project, serve(chat(0)), {"name": "flood", "rate": 50_000, "requests": 2500})
    assert (ran.code, "generator was the bottleneck" in ran.reason) == (3, True)


def test_one_long_stall_is_not_taken_for_a_slow_server(monkeypatch):
    monkeypatch.setattr(vitals, "_NOTICEABLE_MS", 50)

    async def measure():
        watched = vitals.Vitals("batches", 0)
        await asyncio.sleep(0.5)
        watched.sent(0)
        await asyncio.sleep(0.5)
        time.sleep(0.5)
        await asyncio.sleep(0.05)
        watched.answered(made_trial("c", "candidate", {"latency_ms": 1050}))
        return watched.finish()

    assert "generator was the bottleneck" in asyncio.run(measure()).bottleneck


def test_the_budget_ends_a_load_and_what_was_answered_is_graded(project, serve):
    ran = load(project, serve(chat()), {"name": "steady", "concurrency": 4, "duration": 60}, budget_usd=0.02)
    assert (ran.code, ran.result["status"]) == (3, "BUDGET_EXHAUSTED")
    assert ran.result["spent_usd"] <= 0.02
    assert {trial["accepted"] for trial in ran.trials} == {True}


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_load_keeps_its_results(project, serve, sent):
    server = serve(chat())
    with write(project, server, {"name": "steady", "concurrency": 2, "duration": 120}).start("load") as run:
        while len(server.seen) < 80 and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(sent)
        run.communicate(timeout=60)
    stored = project.cli("report")
    assert (stored.result["status"], len(stored.trials) > 30) == ("INTERRUPTED", True)
    assert project.cli("run", "--resume", "last").code == 2


def test_two_loads_compare_phase_by_phase(project, serve):
    phase = {"name": "steady", "concurrency": 5, "requests": 60}
    gates = {"error_rate": {"max": 0}, "routing.exact": 0.9, "throughput": 0.01}
    runs = [load(project, serve(chat(seconds)), phase, gates=gates).result for seconds in (0.01, 0.05)]
    compared = project.cli("compare", *(run["run_id"] for run in runs))
    assert (compared.code, compared.result["verdict"]) == (0, "HOLD")
    before, after = (run["phases"][0] for run in runs)
    assert compared.result["load_comparison"] == [{"name": "steady", "baseline": before, "candidate": after}]
    reports = [(compared.out / name).read_text() for name in ("report.md", "report.html", "junit.xml")]
    assert all("steady" in text and "change" in text for text in (compared.printed, *reports))


def test_a_missed_gate_of_a_phase_rejects_in_a_comparison(project, serve):
    phase = {"name": "steady", "batch": 10, "gates": {"latency_ms.p50": {"max": 1}}}
    ids = [load(project, serve(chat()), phase).result["run_id"] for _ in range(2)]
    compared = project.cli("compare", *ids)
    assert (compared.code, compared.result["verdict"]) == (1, "REJECT")
    assert "misses the latency_ms.p50 gate of the phase steady too" in compared.reason


def test_a_load_does_not_compare_with_a_plain_run(project, serve):
    loaded = load(project, serve(chat()), {"name": "all", "batch": 10})
    compared = project.cli("compare", loaded.result["run_id"], project.run().result["run_id"])
    assert (compared.code, "only one side is a load run" in compared.reason) == (2, True)


def test_a_stored_load_is_reported_again_as_it_was(project, serve):
    server = serve(chat())
    first = load(project, server, {"name": "first", "batch": 10}, load={"tools": ["a", "b", "unused"]})
    result, markdown = first.result, (first.out / "report.md").read_text()
    load(project, server, {"name": "second", "batch": 10})
    again = project.cli("report", result["run_id"])
    assert (again.result["phases"], again.result["load"]) == (result["phases"], result["load"])
    assert (again.out / "report.md").read_text() == markdown
    assert project.cli("report").result["phases"][0]["name"] == "second"


def test_the_schemas_cover_a_load(project, serve):
    phase = {"name": "all", "batch": "${N:-10}", "pause": "${PAUSE:-0}", "gates": {"error_rate": {"max": 0}}}
    jsonschema.validate(load(project, serve(chat()), phase).result, result_schema())
    suite = json.loads((project.folder / "gatewright.yaml").read_text())
    jsonschema.validate(suite, suite_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(suite | {"load": {"phases": [{"name": "a", "concurency": 2}]}}, suite_schema())


@pytest.mark.parametrize(
    ("phase", "said"),
    [
        ({"batch": 2, "rate": 5}, "exactly one of"),
        ({"batch": 2, "where": {"hard": "maybe"}}, "has no cases"),
        ({"batch": 2, "gates": {"routing.exakt": 0.9}}, "Did you mean 'routing.exact'"),
        ({"batch": 2, "gates": {"grades.hallucinated": {"max": 0}}}, "unknown gate"),
        ({"concurency": 2}, "Did you mean 'concurrency'"),
    ],
)
def test_an_invalid_load_sends_nothing(project, serve, phase, said):
    server = serve(chat())
    ran = load(project, server, {"name": "a", **phase})
    assert (ran.code, server.seen) == (2, [])
    assert said in ran.reason


def test_a_user_in_a_header_needs_users(project, serve):
    ran = load(
        project, serve(chat()), {"name": "a", "batch": 1}, headers={"Authorization": "{{ user.token }}"}
    )
    assert (ran.code, "load.users" in ran.reason) == (2, True)
