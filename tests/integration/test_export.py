"""What a run sends to Langfuse and to an OTLP receiver."""

import json
import sys
from base64 import b64encode

import pytest
from aiohttp import web
from jsonschema import Draft202012Validator

from gatewright.experiment.authoring.schemas import suite_schema
from gatewright.tracing import trial_ids
from tests.support.exports import ECHO, VERDICT, assert_each_arrived_once, children, roots
from tests.support.langfuse import PROJECT_ID, PUBLIC_KEY, SECRET_KEY
from tests.support.server import completion, rejection

OBSERVATION = "langfuse.observation."
PRICE = {"input": 1, "output": 2}
CANARY = "canary-7f3a9c1e5b"


@pytest.fixture
def receiver(langfuse, monkeypatch):
    """The fake, as a plain OTLP receiver."""
    token = b64encode(f"{PUBLIC_KEY}:{SECRET_KEY}".encode()).decode()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"{langfuse.url}/api/public/otel/")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization=Basic%20{token}")
    return langfuse


def test_nothing_is_sent_unless_the_suite_asks(project, exporting, receiver):
    for settings in ({}, {"langfuse": False, "otlp": False}):
        assert project.suite(candidate=ECHO, **settings).run().result["exports"] == []
    assert exporting().run(lane="static").code == 0
    assert receiver.seen == []


def test_the_suites_schema_knows_the_settings():
    validator, suite = Draft202012Validator(suite_schema()), {"dataset": "cases.jsonl"}
    assert validator.is_valid(suite | {"langfuse": {"required": True, "content": False}, "otlp": True})
    assert not any(validator.is_valid(suite | {key: {"requierd": True}}) for key in ("langfuse", "otlp"))


def test_each_arm_is_an_experiment_and_each_trial_a_scored_trace(project, exporting, langfuse):
    project.write("old.py", "def wrong(input):\n    return 'no'\n")
    ran = exporting(2, baseline={"python": "old.py:wrong"}, repeats=2).run()
    scores = {(each.get("observationId"), each["name"]): each["value"] for each in langfuse.scores}
    by_ids, experiments = {(span.trace_id, span.span_id): span.attributes for span in roots(langfuse)}, {}
    assert len(by_ids) == len(ran.trials) == 8
    for trial in ran.trials:
        ids = trial_ids(ran.result["run_id"], trial["case_id"], trial["arm"], trial["repeat"])
        assert by_ids[ids][f"{OBSERVATION}output"] == trial["output"]
        assert scores[ids.span_id, "equals"] == trial["scores"]["equals"]
        experiments[by_ids[ids]["langfuse.experiment.id"]] = trial["arm"]
    means = {experiments[s["datasetRunId"]]: s["value"] for s in langfuse.scores if "datasetRunId" in s}
    assert means == {"baseline": 0, "candidate": 1}
    page, _, linked = ran.result["langfuse_url"].partition("?baseline=")
    assert page == f"{langfuse.url}/project/{PROJECT_ID}/experiments/results"
    assert experiments[linked] == "candidate"


def test_every_attempt_and_judge_call_is_a_child_generation(exporting, serve, langfuse):
    reply = completion("q0", tokens=(100, 5))
    reply["usage"]["prompt_tokens_details"] = {"cached_tokens": 60}
    model = serve(lambda seen: reply if seen.number else rejection(503, headers={"retry-after-ms": "1"}))
    judge = {"judge": "Is kind.", **serve(lambda seen: VERDICT).model()}
    ran = exporting(1, candidate=model.model(price=PRICE), checks=[judge]).run()
    (root,) = roots(langfuse)
    failed, answered, judged = calls = children(langfuse, root)
    assert [call.attributes[f"{OBSERVATION}type"] for call in calls] == ["generation"] * 3
    assert root.start == failed.start <= answered.start <= judged.start <= judged.end == root.end
    assert (failed.raw["status"]["code"], failed.attributes[f"{OBSERVATION}level"]) == (2, "ERROR")
    attributes = answered.attributes
    usage = json.loads(attributes[f"{OBSERVATION}usage_details"])
    assert usage == {"input": 40, "input_cache_read": 60, "output": 5}
    assert json.loads(attributes[f"{OBSERVATION}cost_details"]) == {"total": ran.trial["cost_usd"]}
    assert (attributes["gen_ai.usage.input_tokens"], attributes["gatewright.cost_source"]) == (100, "suite")
    assert attributes["gen_ai.response.model"] == "gpt-5.4-mini-2026-03-17"
    assert [score["comment"] for score in langfuse.scores if score["name"] == "judge"] == ["fine"]


def test_a_missing_score_is_not_sent_as_a_number(project, exporting, langfuse):
    project.write("check.py", "def crash(output, case):\n    raise ValueError\n")
    exporting(1, checks=["equals", {"python": "check.py:crash"}]).run()
    assert [score["name"] for score in langfuse.scores] == ["equals"]


def test_prompt_linkage_is_exact_under_concurrency(exporting, serve, langfuse):
    for number, label in enumerate(("production", "staging"), 1):
        langfuse.add_prompt("ask", f"v{number} {{{{input}}}}", [label])

    def echo_while_the_label_moves(seen):
        langfuse.add_prompt("ask", "v0 {{input}}", ["production", "staging"])
        return seen.prompt

    model, down = serve(echo_while_the_label_moves), serve(lambda seen: rejection(503))
    baseline = model.model(prompt={"langfuse": "ask"})
    candidate = down.model(prompt={"langfuse": "ask", "label": "staging"}, fallback=[model.model()])
    checks = [{"judge": "Is kind.", **serve(lambda seen: VERDICT).model()}]
    exporting(30, baseline=baseline, candidate=candidate, checks=checks, concurrency=20, retries=0).run()
    assert len(roots(langfuse)) == 60
    for root in roots(langfuse):
        *attempts, judged = (call.attributes for call in children(langfuse, root))
        sent = int(root.attributes[f"{OBSERVATION}output"][1])
        links = {
            (each[f"{OBSERVATION}prompt.name"], each[f"{OBSERVATION}prompt.version"]) for each in attempts
        }
        assert links == {("ask", sent)}
        assert f"{OBSERVATION}prompt.name" not in judged


def test_trace_context_reaches_http_apps_and_commands(exporting, serve, langfuse):
    app = serve(lambda seen: web.Response(text=seen.headers["traceparent"]))
    exporting(baseline={"http": app.url}, candidate={"command": "printenv TRACEPARENT"}).run()
    assert_each_answer_names_its_root(langfuse, 6)


def test_trace_context_reaches_an_mcp_tool(project, exporting, langfuse):
    server = """
        from mcp.server.mcpserver import Context, MCPServer
        server = MCPServer("shop")
        @server.tool()
        def parent(text: str, context: Context) -> str:
            return context.request_context.meta["traceparent"]
        server.run()
    """
    project.write("server.py", server)
    exporting(candidate={"mcp": f"{sys.executable} server.py", "tool": "parent"}).run()
    assert_each_answer_names_its_root(langfuse, 3)


def test_the_spans_of_a_python_app_become_children(project, exporting, langfuse):
    app = """
        import asyncio
        from opentelemetry.sdk.trace import TracerProvider
        tracer = TracerProvider().get_tracer("app")

        def plain(input):
            with tracer.start_as_current_span("generation") as span:
                return f"00-{span.context.trace_id:032x}-{span.parent.span_id:016x}-01"

        async def awaited(input):
            await asyncio.sleep(0)
            return plain(input)
    """
    project.write("traced.py", app)
    exporting(20, baseline={"python": "traced.py:plain"}, candidate={"python": "traced.py:awaited"}).run()
    assert_each_answer_names_its_root(langfuse, 40)


def assert_each_answer_names_its_root(fake, trials):
    answers = [root.attributes[f"{OBSERVATION}output"].strip() for root in roots(fake)]
    assert answers == [f"00-{root.trace_id}-{root.span_id}-01" for root in roots(fake)]
    assert len(set(answers)) == trials


def test_an_app_that_may_reach_no_host_does_not_stop_the_export(project, exporting, langfuse, monkeypatch):
    app = """
        import pathlib, time
        def echo(input):
            while input == "q1" and not pathlib.Path("exported").exists():
                time.sleep(0.01)
            return input
    """
    project.write("slow.py", app)
    langfuse.before_request = lambda seen: langfuse.spans and (project.folder / "exported").touch()
    monkeypatch.setenv("LANGFUSE_BASE_URL", langfuse.url.replace("127.0.0.1", "localhost"))
    assert exporting(required=True, candidate={"python": "slow.py:echo", "allow_hosts": []}).run().code == 0
    assert_each_arrived_once(langfuse, 3)


@pytest.mark.parametrize("content", [True, False])
def test_secrets_never_leave_and_content_only_if_wanted(
    project, exporting, serve, receiver, monkeypatch, content
):
    said = f"said-aloud {CANARY} {SECRET_KEY}"
    monkeypatch.setenv("SHOP_API_KEY", CANARY)
    model = serve(lambda seen: rejection(400, said) if "fail" in seen.prompt else said)
    judge = serve(lambda seen: json.dumps({"reason": said, "label": "pass"}))
    cases = [
        {"input": said, "expected": said, "metadata": {said: said}},
        {"input": f"fail {said}", "expected": said},
    ]
    settings = {"content": content, "required": True}
    checks = ["equals", {"judge": "Is kind.", **judge.model()}]
    candidate = model.model(system=said, params={"stop": [said]})
    ran = exporting(cases, candidate=candidate, checks=checks, langfuse=settings, otlp=settings).run()
    assert [(each["pending"], each["rejected"]) for each in ran.result["exports"]] == [(0, 0)] * 2
    assert len(roots(receiver)) == 4
    for path in ("/traces", "/scores"):
        sent = b"".join(seen.body for seen in receiver.requests("POST", path))
        assert CANARY.encode() not in sent and SECRET_KEY.encode() not in sent
        assert (b"said-aloud" in sent) is content


def test_huge_and_odd_text_still_arrives(exporting, langfuse):
    cases = [{"input": text, "expected": text} for text in ("\x01" * 1_000_000, '\x00 é 😀 \u2028 "]')]
    assert exporting(cases, required=True).run().code == 0
    inputs = sorted(root.attributes[f"{OBSERVATION}input"] for root in roots(langfuse))
    assert inputs == [cases[1]["input"], "\x01" * 99_999 + "…"]


def test_a_load_exports_each_request_once(exporting, langfuse):
    project = exporting(required=True, load={"phases": [{"name": "steady", "concurrency": 2, "requests": 7}]})
    assert project.cli("load").result["exports"][0]["pending"] == 0
    assert_each_arrived_once(langfuse, 7)


def test_a_resumed_run_is_a_whole_experiment_and_counts_no_call_twice(exporting, langfuse):
    project = exporting(required=True)
    first, second = project.run(), project.run(resume="last")
    calls = {first.result["run_id"]: [], second.result["run_id"]: []}
    for root in roots(langfuse):
        calls[root.attributes["gatewright.run_id"]].append(len(children(langfuse, root)))
    assert (second.code, list(calls.values())) == (0, [[1, 1, 1], [0, 0, 0]])


@pytest.mark.parametrize(("protocol", "media"), [("", "x-protobuf"), ("http/json", "json")])
def test_an_otlp_receiver_gets_scores_as_attributes(
    project, exporting, receiver, monkeypatch, protocol, media
):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "team=a%20b")
    assert project.suite(candidate=ECHO, otlp={"required": True}).run().code == 0
    (root,), (request,) = roots(receiver), receiver.seen
    assert (request.raw.content_type, len(children(receiver, root))) == (f"application/{media}", 1)
    assert root.resource == {"service.name": "gatewright", "team": "a b"}
    wanted = {"gatewright.score.equals": 1, "gatewright.accepted": True, "output.value": "q0"}
    assert wanted.items() <= root.attributes.items()
    assert {"input.value": "q0", "output.value": "q0"}.items() <= children(receiver, root)[
        0
    ].attributes.items()


@pytest.mark.parametrize(
    ("settings", "variables", "said"),
    [
        ({"langfuse": {"requierd": True}}, {}, "Did you mean 'required'"),
        ({"langfuse": "yes"}, {}, "expected `key: value`"),
        ({"langfuse": None}, {"LANGFUSE_SECRET_KEY": ""}, "LANGFUSE_SECRET_KEY is not set"),
        ({"otlp": True}, {"OTEL_EXPORTER_OTLP_ENDPOINT": ""}, "OTEL_EXPORTER_OTLP_ENDPOINT is not set"),
        ({"otlp": {}}, {"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "collector"}, "TRACES_ENDPOINT is not a URL"),
        ({"otlp": {}}, {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "traces are sent over HTTP"),
        ({"otlp": {}}, {"OTEL_EXPORTER_OTLP_HEADERS": "just-a-key"}, "is not a list of pairs"),
        ({"otlp": {}}, {"OTEL_EXPORTER_OTLP_HEADERS": "a=b%0Ac"}, "cannot be a header"),
    ],
)
def test_a_wrong_setting_is_found_before_any_call(
    project, serve, receiver, monkeypatch, settings, variables, said
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    model = serve()
    ran = project.suite(candidate=model.model(), **settings).run()
    assert (ran.code, said in ran.reason, model.seen, receiver.seen) == (2, True, [], [])
