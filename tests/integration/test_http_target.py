import asyncio
import json
import sys
import time
from base64 import b64encode

import pytest
from aiohttp import web

from gatewright.targets.apps import stream
from tests.support.processes import assert_ends
from tests.support.server_process import free_port

READ = {
    "delta": "answer_delta.text",
    "output": "answer.text",
    "tools": "thinking.tool",
    "cost": "complete.total_cost_usd",
    "error": "error.message",
}
UNTIL_DONE = {"delta": "answer_delta.text", "cost": "cost.usd", "done": "complete"}


def echo(seen):
    return web.Response(text=seen.json["input"])


def event(name, **data):
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


def delta(text):
    return event("answer_delta", text=text)


def bare(*texts):
    return [f"data: {text}\n\n" for text in texts]


def drop(seen):
    seen.raw.transport.close()
    return web.Response()


def streaming(*steps):
    """A step is text or bytes to send, seconds to wait, or `drop`."""

    async def script(seen):
        reply = web.StreamResponse(headers={"Content-Type": "text/event-stream; charset=utf-8"})
        await reply.prepare(seen.raw)
        for step in steps:
            if isinstance(step, str | bytes):
                await reply.write(step.encode() if isinstance(step, str) else step)
            elif step is drop:
                drop(seen)
            else:
                await asyncio.sleep(step)
        return reply

    return script


@pytest.fixture
def ask(project, serve):
    """Runs a suite against a scripted app."""

    def run(script, cases=1, suite=None, **target):
        run.server = serve(script)
        return project.suite(cases, candidate={"http": run.server.url, **target}, **suite or {}).run()

    return run


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


class TestRequests:
    def test_by_default_the_input_is_posted_and_the_reply_is_the_answer(self, ask):
        ran = ask(echo)
        (seen,) = ask.server.seen
        assert (ran.code, seen.raw.method, seen.json) == (0, "POST", {"input": "q0"})
        assert (seen.headers["X-Gatewright-Eval"], seen.headers["Content-Type"]) == ("1", "application/json")
        assert ran.result["arms"]["candidate"]["barrier"] == "cooperative"

    def test_a_body_is_valid_json_with_the_input_unchanged(self, ask):
        text = 'say "hi"\n\\ {# or {{ 2+2 }} or ${HOME}'
        body = {"q": "{{ input.text }}", "n": "{{ input.n }}", "more": ["Q: {{ input.text }}", False]}
        case = {"input": {"text": text, "n": 2}, "expected": "x"}
        ask(lambda _: {}, [case], body=body, headers={"X-N": "{{ input.n }}", "X-On": True})
        (seen,) = ask.server.seen
        assert seen.json == {"q": text, "n": 2, "more": [f"Q: {text}", False]}
        assert (seen.headers["X-N"], seen.headers["X-On"]) == ("2", "true")

    @pytest.mark.parametrize(
        ("target", "problem"),
        [
            ({"headers": {"X-User": "{{ input }}"}}, "would hold a line break"),
            ({"headers": {"X User": "a"}}, "not a header's name"),
            ({"headers": {"x-gatewright-eval": "0"}}, "sets the header"),
            ({"body": {"q": "{{ expected }}"}}, "cannot use `expected`"),
            ({"body": {"q": "{{ input.absent }}"}}, "the template failed"),
            ({"read": {"ouput": "a"}}, "Did you mean 'output'?"),
            ({"read": {"output": "a..b"}}, "not a valid JMESPath"),
            ({"read": {"output": "frist(a)"}}, "Unknown function"),
            ({"http": "localhost:8000"}, "is not a URL"),
            ({"http": "http://localhost/{{ input }}"}, "not a template"),
            ({"env": {"A": "b"}}, "`env` is for a `start` command"),
        ],
    )
    def test_what_cannot_work_is_refused_before_any_call(self, ask, target, problem):
        ran = ask(echo, [{"input": "a\r\nX-Admin: 1", "expected": "a"}], **target)
        assert (ran.code, ask.server.seen) == (2, [])
        assert problem in " ".join(ran.result["reasons"])

    def test_credentials_that_come_back_in_an_error_are_in_no_file(self, project, serve, monkeypatch):
        monkeypatch.setenv("APP_TOKEN", "from-the-environment")
        secrets = ["from-the-environment", "typed-in-the-suite", "in-a-cookie", "in/the-url", "in-the-query"]
        server = serve(lambda seen: web.Response(status=500, text=f"{secrets} {list(seen.headers.values())}"))
        headers = {"X-App": "${APP_TOKEN}", "X-Auth": "Bearer typed-in-the-suite", "Cookie": "s=in-a-cookie"}
        url = server.url.replace("//", "//me:in%2Fthe-url@") + "/?api_key=in-the-query"
        project.suite(candidate={"http": url, "headers": headers})
        ran = project.cli("run")
        basic = b64encode(b"me:in/the-url").decode()
        assert server.seen[0].headers["Authorization"] == f"Basic {basic}"
        assert ran.trial["error"].startswith("HTTP 500: ['${APP_TOKEN}', '[REDACTED]'")
        kept = everything_in(ran.out) + everything_in(project.folder / ".gatewright") + ran.printed.encode()
        assert [secret for secret in [*secrets, basic] if secret.encode() in kept] == []


class TestReplies:
    def test_read_picks_every_part(self, ask):
        reply = {
            "data": [{"text": "q0"}],
            "calls": [{"function": {"name": "search", "arguments": '{"q": 1}'}}],
            "docs": ["a", "b"],
            "meta": {"usd": 0.25, "model": "m-1", "usage": {"prompt_tokens": 3, "completion_tokens": 4}},
            "error": None,
        }
        read = {"output": "data[0].text", "tools": "calls", "context": "docs", "cost": "meta.usd"}
        read |= {"usage": "meta.usage", "model": "meta.model"}
        ran = ask(lambda _: reply, suite={"budget_usd": 1}, read=read)
        trial = ran.trial
        assert (ran.code, ran.result["spent_usd"], trial["served_model"]) == (0, 0.25, "m-1")
        assert (trial["tools"], trial["context"]) == (["search"], ["a", "b"])
        assert (trial["usage"]["input_tokens"], trial["usage"]["output_tokens"]) == (3, 4)
        assert trial["first_byte_ms"] <= trial["latency_ms"]

    @pytest.mark.parametrize(
        ("body", "kind", "read", "output"),
        [
            (b'{"a": 1}', "application/json", {}, {"a": 1}),
            (b'\xef\xbb\xbf"text"', "application/vnd.app+json", {}, "text"),
            (b"1.50", "text/plain", {}, "1.50"),
            (b"caf\xe9", "text/plain; charset=latin-1", {}, "café"),
            (b'{"a": false}', "text/html", {"output": "a"}, False),
            (b'{"error": "typo"}', "application/json", {"error": None}, {"error": "typo"}),
            (b'{"a": null, "t": "search"}', "application/json", {"output": "a", "tools": "t"}, ""),
        ],
    )
    def test_answers(self, ask, body, kind, read, output):
        trial = ask(lambda _: web.Response(body=body, headers={"Content-Type": kind}), read=read).trial
        assert (trial["status"], trial["output"]) == ("success", output)

    @pytest.mark.parametrize(
        ("body", "kind", "read", "status", "message"),
        [
            ('{"error": "boom"}', "application/json", {}, "error", "boom"),
            ('{"error": "boom"}', "text/plain", {}, "error", "boom"),
            ('{"a": "q0", "error": {"code": 429}}', "application/json", {"output": "a"}, "error", "429"),
            (
                '{"a": "q0", "why": "boom"}',
                "application/json",
                {"output": "a", "error": "why"},
                "error",
                "boom",
            ),
            ('{"a": "q0", "t": 5}', "application/json", {"output": "a", "tools": "t"}, "error", "read.tools"),
            ('{"a": "q0', "application/json", {}, "error", "labelled as JSON"),
            ("", "application/json", {}, "no_answer", "is empty"),
            ('{"r": [{"x-y": 1}]}', "application/json", {"output": "a"}, "no_answer", 'has r[0]."x-y"'),
            ("data: hi\n\n", "text/plain", {"delta": "message"}, "no_answer", "which is text/plain"),
        ],
    )
    def test_a_200_that_is_no_answer(self, ask, body, kind, read, status, message):
        ran = ask(lambda _: web.Response(text=body, content_type=kind), read=read)
        assert (ran.code, ran.trial["status"], ran.trial["scores"]) == (1, status, {"equals": 0})
        assert message in ran.trial["error"]

    @pytest.mark.parametrize("read", [{"output": "a", "context": "deep"}, {"error": "a"}])
    def test_deep_nesting_in_any_part_fails_its_trial_alone(self, ask, read):
        text = '{"a": "q0", "deep": ' + "[" * 600 + "]" * 600 + "}"
        ran = ask(lambda _: web.Response(text=text, content_type="application/json"), read=read)
        assert (ran.code, ran.trial["status"]) == (1, "error")


class TestFaults:
    @pytest.mark.parametrize("status", [307, 400, 404, 408, 422, 500, 501])
    def test_the_apps_own_errors_score_0_and_are_not_retried(self, ask, status):
        ran = ask(lambda _: web.Response(status=status, text="q0", headers={"Location": "/other"}))
        assert (ran.code, ran.trial["scores"], len(ask.server.seen)) == (1, {"equals": 0}, 1)

    @pytest.mark.parametrize(
        ("status", "calls"), [(429, 3), (502, 3), (503, 3), (504, 3), (401, 1), (402, 1), (403, 1)]
    )
    def test_external_errors_are_missing_evidence(self, ask, status, calls):
        ran = ask(lambda _: web.Response(status=status, headers={"Retry-After": "0"}), suite={"retries": 2})
        assert (ran.code, ran.result["status"], len(ask.server.seen)) == (3, "BLOCKED_EXTERNAL", calls)
        assert ran.trial["scores"] == {"equals": None}

    def test_retry_after_is_honoured(self, ask):
        times = []

        def script(seen):
            times.append(time.monotonic())
            return echo(seen) if seen.number else web.Response(status=429, headers={"Retry-After": "1"})

        assert ask(script).code == 0
        assert times[1] - times[0] > 0.9

    def test_a_refused_connection_is_an_outage(self, project, closed_url):
        ran = project.suite(candidate={"http": closed_url}, retries=0).run()
        assert (ran.code, ran.result["status"]) == (3, "BLOCKED_EXTERNAL")

    def test_errors_on_the_hard_cases_do_not_raise_quality(self, project, serve):
        def app(on_hard):
            return {"http": serve(lambda seen: echo(seen) if seen.json["input"] < "q5" else on_hard()).url}

        baseline, candidate = app(lambda: web.Response(text="no")), app(lambda: web.Response(status=500))
        ran = project.suite(10, baseline=baseline, candidate=candidate).run()
        assert [arm["quality"] for arm in ran.result["arms"].values()] == [0.5, 0.5]
        assert (ran.result["verdict"], ran.gate("completion")["passed"]) == ("REJECT", False)

    @pytest.mark.parametrize("keep_alive", [False, True])
    def test_a_crash_is_the_apps_fault_and_the_request_is_not_sent_again(self, ask, keep_alive):
        def script(seen):
            return drop(seen) if seen.number == 1 else echo(seen)

        ran = ask(script, 3, {"concurrency": 1}, keep_alive=keep_alive)
        assert sorted(trial["scores"]["equals"] for trial in ran.trials) == [0, 1, 1]
        assert (ran.code, len(ask.server.seen)) == (1, 3)

    @pytest.mark.parametrize(("target", "accepted"), [({}, 4), ({"keep_alive": True}, 2)])
    def test_by_default_no_case_meets_a_connection_that_the_server_is_closing(self, ask, target, accepted):
        used = []

        def script(seen):
            stale = seen.raw.transport in used
            used.append(seen.raw.transport)
            return drop(seen) if stale else echo(seen)

        assert (
            ask(script, 4, {"concurrency": 1}, **target).result["arms"]["candidate"]["accepted"] == accepted
        )


class TestStreams:
    CHAT = event("thinking", tool="a") + event("thinking", tool="b") + delta("é") + delta("😀")

    @pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
    def test_a_byte_at_a_time(self, ask, end):
        whole = self.CHAT + 'event: answer\ndata: {"text":\ndata: "é😀!"}\n\n'
        steps = [step for byte in whole.replace("\n", end).encode() for step in (bytes([byte]), 0.001)]
        trial = ask(streaming(*steps), read=READ).trial
        assert (trial["status"], trial["output"], trial["tools"]) == ("success", "é😀!", ["a", "b"])

    @pytest.mark.parametrize(
        ("steps", "read", "output"),
        [
            ([delta("x" * 5_000_000)], {"delta": "answer_delta.text"}, "x" * 5_000_000),
            ([CHAT, event("complete", total_cost_usd=0)], READ, "é😀"),
            ([delta("\ud83d"), delta("\ude00"), event("complete")], UNTIL_DONE, "😀"),
            ([delta("a"), event("complete"), 0.05, drop], UNTIL_DONE, "a"),
            ([event("answer", text={"a": 1})], READ, {"a": 1}),
            (bare("It is", " 1.50", ' "so"', "[DONE]"), {}, 'It is 1.50 "so"'),
            (bare('"It"', r'" is\n"'), {"delta": "message"}, "It is\n"),
            (bare('{"c": [{"t": "a"}]}', '{"c": []}', "[DONE]"), {"delta": "message.c[0].t"}, "a"),
            (
                bare('{"k": "x", "t": 0}', '{"k": "y", "t": 1}'),
                {"output": "message.k == 'x' && message.t"},
                0,
            ),
        ],
        ids=range(9),
    )
    def test_answers(self, ask, steps, read, output):
        trial = ask(streaming(*steps), read=read).trial
        assert (trial["status"], trial["output"]) == ("success", output)

    @pytest.mark.parametrize(
        ("steps", "read", "status", "message"),
        [
            ([delta("q0"), event("error", message="boom"), 600], READ, "error", "boom"),
            ([delta("q0"), event("error", other="boom")], READ, "error", "boom"),
            (
                [delta("q0"), event("complete"), 0.05, event("error")],
                UNTIL_DONE,
                "error",
                "reported an error",
            ),
            (bare("q0", '{"error": "boom"}'), {}, "error", "boom"),
            ([delta("q0"), 0.05, drop], READ, "error", "broke off"),
            ([delta("q0")], UNTIL_DONE, "error", "before `read.done: complete`"),
            ([delta("q0"), "data: {"], {"delta": "answer_delta.text"}, "error", "in the middle of an event"),
            ([delta("q0")], READ, "no_answer", "before `read.output: answer.text`"),
            ([event("thinking", tool="a"), event("complete")], READ, "no_answer", "thinking.tool, complete"),
            (bare('{"token": "q0"}'), {}, "no_answer", "Its events have message.token"),
            ([": heartbeat\n\n"], READ, "no_answer", "without an answer"),
        ],
    )
    def test_failures(self, ask, steps, read, status, message):
        ran = ask(streaming(*steps), read=read)
        assert (ran.code, ran.trial["status"], ran.trial["scores"]) == (1, status, {"equals": 0})
        assert message in ran.trial["error"]
        assert len(ask.server.seen) == 1

    def test_first_byte_and_first_token(self, ask):
        steps = [0.1, ": heartbeat\n\n", 0.2, event("thinking"), delta(""), 0.7, delta("q0"), 0.2]
        trial = ask(streaming(*steps, event("answer", text="q0")), read=READ).trial
        assert 290 < trial["first_byte_ms"] < trial["first_token_ms"] < trial["latency_ms"]
        assert trial["first_token_ms"] > 990

    @pytest.mark.parametrize("then", [0, 600])
    def test_a_cost_after_the_end_counts_even_if_the_stream_stays_open(self, ask, monkeypatch, then):
        monkeypatch.setattr(stream, "LINGER_SECONDS", 0.1)
        ran = ask(
            streaming(delta("q0"), event("complete"), 0.3, event("cost", usd=0.5), then), read=UNTIL_DONE
        )
        assert (ran.code, ran.trial["cost_usd"], ran.result["spent_usd"]) == (0, 0.5, 0.5)

    def test_the_deadline_covers_a_stream_that_drips_for_ever(self, ask):
        ran = ask(streaming(*[delta("a"), 0.05] * 10_000), suite={"timeout": 0.5}, read=READ)
        assert (ran.code, ran.trial["status"]) == (1, "timeout")

    def test_an_endless_answer_is_stopped(self, ask):
        assert "larger than the limit" in ask(streaming(*[delta("x" * 2**20)] * 40), read=READ).trial["error"]

    def test_150_at_once(self, ask):
        everyone = asyncio.Event()

        async def script(seen):
            if seen.number == 149:
                everyone.set()
            await everyone.wait()
            return await streaming(*bare(seen.json["input"]))(seen)

        assert (ask(script, 150, {"concurrency": 150}).code, ask.server.peak) == (0, 150)


class TestStart:
    APP = """
        import json, os, pathlib, subprocess
        from http.server import BaseHTTPRequestHandler, HTTPServer

        class App(BaseHTTPRequestHandler):
            def do_POST(self):
                text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
                if text == "crash":
                    os._exit(1)
                if text == "hang":
                    pathlib.Path("hanging").touch()
                    helper.wait()
                self.send_response(200)
                self.end_headers()
                self.wfile.write(text.encode() * int(os.environ["GATEWRIGHT_EVAL"]))

        helper = subprocess.Popen(["sleep", "600"])
        pathlib.Path("pid").write_text(str(helper.pid))
        print("noise " * 100_000)
        HTTPServer(("127.0.0.1", int(os.environ["PORT"])), App).serve_forever()
    """

    @pytest.fixture
    def app(self, project):
        project.write("app.py", self.APP)
        port = free_port()
        return {
            "http": f"http://127.0.0.1:{port}",
            "start": f"{sys.executable} app.py",
            "env": {"PORT": port},
        }

    def test_the_app_is_served_for_the_run_and_ended_with_all_it_started(self, project, app):
        ran = project.suite(3, candidate=app).run()
        assert (ran.code, list(ran.manifest["arms"]["candidate"]["contents"])) == (0, ["app.py"])
        assert_ends(project.folder / "pid")

    def test_both_arms_cannot_share_a_port(self, project, app):
        ran = project.suite(baseline=app, candidate=app).run()
        assert (ran.code, "already listens" in ran.reason) == (2, True)
        assert_ends(project.folder / "pid")

    @pytest.mark.parametrize(
        ("start", "problem"),
        [
            ("echo $$ > pid; echo no database; exit 4", "exited with status 4 before it listened"),
            ("echo $$ > pid; echo no database; sleep 600", "after 1 s"),
        ],
    )
    def test_an_app_that_does_not_come_up(self, project, app, start, problem):
        ran = project.suite(candidate=app | {"start": start, "start_timeout": 1}).run()
        assert ran.code == 2
        assert problem in ran.reason and ": no database" in ran.reason
        assert_ends(project.folder / "pid")

    def test_an_app_that_dies_on_a_case_is_started_again(self, project, app):
        cases = [
            {"id": f"c{n}", "input": text, "expected": text} for n, text in enumerate(["crash", "ok"] * 3)
        ]
        ran = project.suite(cases, candidate=app, concurrency=1).run()
        scores = {trial["case_id"]: trial["scores"]["equals"] for trial in ran.trials}
        assert (ran.code, scores) == (1, {f"c{n}": n % 2 for n in range(6)})

    def test_the_app_does_not_outlive_a_killed_run(self, project, app):
        project.suite([{"input": "hang", "expected": "x"}], candidate=app)
        with project.start("run") as run:
            while not (project.folder / "hanging").exists():
                assert run.poll() is None, run.stdout.read()
                time.sleep(0.05)
            run.kill()
        assert_ends(project.folder / "pid")
