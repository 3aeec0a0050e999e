import shutil
import socket
import sys
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets import Host, build_target
from tests.support.processes import assert_ends
from tests.support.server_process import ServerProcess, free_port

SERVER = Path(__file__).parents[1] / "support" / "mcp_server.py"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("mcp")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    server = ServerProcess([sys.executable, SERVER, str(port)], folder / "log", listens, cwd=folder)
    server.start()
    yield f"http://127.0.0.1:{port}/mcp"
    server.stop()


@pytest.fixture
def stdio(project):
    shutil.copy(SERVER, project.folder / "server.py")
    return f"{sys.executable} server.py"


@pytest.fixture(params=["stdio", "url"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def gateway(serve, url):
    """A proxy in front of the real server. `intercept(seen)` may answer a tool call in its place."""

    def start(intercept, *, old_protocol=False):
        async def script(seen):
            if seen.raw.method != "POST" or (old_protocol and seen.json["method"] == "server/discover"):
                return web.Response(status=405)
            if seen.json["method"] == "tools/call" and (reply := intercept(seen)) is not None:
                return reply
            async with aiohttp.request("POST", url, data=seen.body, headers=seen.headers) as reply:
                names = [name for name in ("Content-Type", "Mcp-Session-Id") if name in reply.headers]
                headers = {name: reply.headers[name] for name in names}
                return web.Response(status=reply.status, body=await reply.read(), headers=headers)

        return serve(script).url

    return start


def cases(*inputs):
    return [{"id": f"c{n}", "input": input, "expected": input} for n, input in enumerate(inputs)]


def by_case(ran):
    return sorted(ran.trials, key=lambda trial: trial["case_id"])


def test_text_goes_under_the_one_required_parameter_and_a_mapping_as_it_is(project, either):
    inputs = cases("é {{ 2+2 }}\n", {"text": "ab", "times": 2}, "fail", {"times": 1}, "", "x" * 2_000_000)
    ran = project.suite(inputs, candidate={"mcp": either, "tool": "echo"}).run()
    text, mapping, failed, invalid, empty, large = by_case(ran)
    assert (text["output"], mapping["output"], large["scores"]) == ("é {{ 2+2 }}\n", "abab", {"equals": 1})
    assert [trial["status"] for trial in (failed, invalid, empty)] == ["error", "error", "no_answer"]
    assert (failed["scores"], "out of stock" in failed["error"]) == ({"equals": 0}, True)


def test_arguments_are_templates_and_a_structured_result_is_data(project, url):
    target = {"mcp": url, "tool": "add", "arguments": {"a": "{{ input }}", "b": 2}}
    assert project.suite(cases(1), candidate=target).run().trial["output"] == {"result": 3}


def test_one_process_serves_the_run_and_then_ends(project, stdio):
    ran = project.suite(12, candidate={"mcp": stdio, "tool": "whoami", "env": {"SHOP_USER": "ada"}}).run()
    pid = int((project.folder / "pid").read_text())
    assert [trial["output"] for trial in ran.trials] == [{"pid": pid, "eval": "1", "user": "ada"}] * 12
    assert list(ran.manifest["arms"]["candidate"]["contents"]) == ["server.py"]
    assert_ends(project.folder / "pid")


def test_headers_reach_the_server(project, url):
    output = (
        project.suite(candidate={"mcp": url, "tool": "whoami", "headers": {"X-User": "ada"}})
        .run()
        .trial["output"]
    )
    assert (output["eval"], output["user"]) == ("1", "ada")


def test_a_missed_deadline_leaves_the_session_usable(project, either):
    inputs = cases("hang", "a", "hang", "b", "hang", "c")
    ran = project.suite(inputs, candidate={"mcp": either, "tool": "echo"}, timeout=2, concurrency=3).run()
    assert [trial["status"] for trial in by_case(ran)] == ["timeout", "success"] * 3


@pytest.mark.parametrize(
    ("target", "problem"),
    [
        ({"tool": "ecko"}, "Did you mean 'echo'?"),
        ({"tool": "add"}, "add takes a, b"),
        ({"arguments": {"text": "{{ input }}", "time": 2}}, "Did you mean 'times'?"),
        ({"arguments": {"times": 2}}, "needs the argument 'text'"),
        ({"arguments": {"text": "{{ expected }}"}}, "cannot use `expected`"),
        ({"headers": {"X-User": "{{ input }}"}}, "cannot use `input`"),
        ({"env": {"A": "b"}}, "`env` is for a command"),
        ({"mcp": "cat", "headers": {"A": "b"}}, "`headers` are for a server at a URL"),
        ({"mcp": "no-such-server"}, "was not found"),
        ({"mcp": "echo no module named shop >&2"}, ": no module named shop"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(project, url, target, problem):
    ran = project.suite(candidate={"mcp": url, "tool": "echo"} | target).run()
    assert (ran.code, ran.result["status"]) == (2, "INVALID")
    assert problem in " ".join(ran.result["reasons"])


def test_a_url_that_is_no_mcp_endpoint_is_refused(project, url):
    ran = project.suite(candidate={"mcp": url + "-typo", "tool": "echo"}).run()
    assert (ran.code, "Not Found" in ran.reason) == (2, True)


def test_a_server_that_is_down_is_an_outage(project, closed_url):
    ran = project.suite(50, candidate={"mcp": closed_url, "tool": "echo"}, retries=0).run()
    assert (ran.code, ran.result["status"]) == (3, "BLOCKED_EXTERNAL")


def test_a_refused_key_is_an_outage(project, serve):
    server = serve(lambda seen: web.Response(status=401, text=f"bad {seen.headers['Authorization'][7:]}"))
    target = {"mcp": server.url, "tool": "echo", "headers": {"Authorization": "Bearer typed-in-the-suite"}}
    ran = project.suite(candidate=target).run()
    assert (ran.code, ran.result["status"]) == (3, "BLOCKED_EXTERNAL")
    assert ran.trial["error"] == "HTTP 401: bad [REDACTED]"


def test_a_rate_limit_is_retried(project, gateway):
    replies = [web.Response(status=429, headers={"Retry-After": "0"})]
    ran = project.suite(
        candidate={"mcp": gateway(lambda _: replies.pop() if replies else None), "tool": "echo"}
    ).run()
    assert ran.code == 0
    assert [attempt["error_category"] for attempt in ran.trial["attempts"]] == ["rate_limited", None]


def test_a_forgotten_session_is_opened_again(project, gateway):
    sessions = []

    def intercept(seen):
        sessions.append(seen.headers["Mcp-Session-Id"])
        return web.Response(status=404) if len(sessions) == 2 else None

    target = {"mcp": gateway(intercept, old_protocol=True), "tool": "echo"}
    assert project.suite(3, candidate=target, concurrency=1).run().code == 0
    assert sessions[0] == sessions[1] != sessions[2] == sessions[3]


@pytest.mark.parametrize("dropped", [False, True])
def test_a_500_or_a_dropped_connection_fails_its_own_case_once(project, gateway, dropped):
    def intercept(seen):
        if seen.json["params"]["arguments"]["text"] != "bad":
            return None
        if dropped:
            seen.raw.transport.close()
        return web.Response(status=500)

    target = {"mcp": gateway(intercept), "tool": "echo"}
    ran = project.suite(cases("bad", "a", "bad", "b"), candidate=target, concurrency=1).run()
    assert [(trial["scores"]["equals"], len(trial["attempts"])) for trial in by_case(ran)] == [
        (0, 1),
        (1, 1),
    ] * 2


def test_a_server_that_dies_is_started_again_and_shows_no_secret(project, stdio):
    noisy = f'echo "$DB_PASSWORD"; echo "$DB_PASSWORD" >&2; {stdio}'
    target = {"mcp": noisy, "tool": "echo", "env": {"DB_PASSWORD": "hunter2-hunter2"}}
    ran = project.suite(cases("crash", "a", "crash", "b"), candidate=target, concurrency=1).cli("run")
    assert [trial["status"] for trial in by_case(ran)] == ["error", "success"] * 2
    assert by_case(ran)[0]["error"].endswith("lost the database at [REDACTED]")
    assert (ran.code, "hunter2" in ran.printed) == (1, False)


def test_the_extra_is_named_when_it_is_missing(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    ran = project.suite(candidate={"mcp": "cat", "tool": "echo"}).run()
    assert (ran.code, "gatewright[mcp]" in ran.reason) == (2, True)


@pytest.mark.parametrize(
    "settings",
    [
        {"mcp": "${UNSET_URL}/mcp", "tool": "echo", "headers": {"Authorization": "Bearer ${UNSET_TOKEN}"}},
        {"mcp": "not-installed ${UNSET_FLAG}", "tool": "echo"},
        {"http": "${UNSET_URL}/chat", "start": "not-installed"},
        {"command": "${UNSET_COMMAND}"},
    ],
)
def test_validation_alone_needs_no_extra_no_variable_and_no_program(settings, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "mcp", None)
    environment = Environment(offline=True)
    target = build_target(Section.of(settings, "suite", tmp_path, environment), Host(environment, None))
    target.validate("input")
    assert target.manifest["settings"] == settings
