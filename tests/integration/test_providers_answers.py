"""What is made of each API's whole replies."""

import msgspec
import pytest
from aiohttp import web
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gatewright.core.answer import Answer, ToolCall, Usage
from gatewright.core.failure import Category, Failure
from tests.support.providers import (
    BEDROCK_ID,
    MODELS,
    REPLIES,
    attempt,
    conversed,
    message,
    response,
    variables,  # noqa: F401
)
from tests.support.server import completion

OSLO = {"city": "Oslo"}
CALL = {"name": "get_weather", "arguments": '{"city": "Oslo"}'}
CALLING = {
    "chat": completion(None, finish_reason="tool_calls", tool_calls=[{"id": "c", "function": CALL}]),
    "responses": response("", {"type": "function_call", **CALL}),
    "messages": message(
        "", {"type": "tool_use", "name": "get_weather", "input": OSLO}, stop_reason="tool_use"
    ),
    "converse": conversed("", {"toolUse": {"name": "get_weather", "input": OSLO}}, stopReason="tool_use"),
}
CUT_OFF = {
    "chat": completion("q0", finish_reason="length"),
    "responses": response("q0", status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
    "messages": message("q0", stop_reason="max_tokens"),
    "converse": conversed("q0", stopReason="max_tokens"),
}


@pytest.fixture
def read(serve):
    server = serve()

    def result(api, reply, **options):
        server.script = lambda seen: reply if isinstance(reply, web.Response) else web.json_response(reply)
        return attempt(server.model(MODELS.get(api, api), **options))

    return result


@pytest.mark.parametrize("api", MODELS)
def test_a_run_knows_usage_cost_and_who_answered(project, serve, api):
    ran = project.suite(candidate=serve(lambda seen: REPLIES[api]("q0")).model(MODELS[api])).run()
    (made,) = ran.trial["attempts"]
    served = {"chat": "gpt-5.4-mini-2026-03-17", "converse": BEDROCK_ID}.get(api, "served")
    assert (ran.code, ran.gate("attribution")["value"], ran.gate("telemetry")["value"]) == (0, 1, 1)
    assert (made["model"], made["served_model"]) == (MODELS[api].partition("/")[2], served)
    assert (made["usage"]["input_tokens"], made["usage"]["output_tokens"]) == (10, 5)
    assert made["cost_source"] == "price_table"
    assert made["cost_usd"] > 0


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (MODELS["chat"], completion("q0", model=None)),
        ("bedrock/arn:aws:bedrock:us-east-1:1:application-inference-profile/a", conversed("q0")),
    ],
)
def test_the_requested_model_is_not_taken_for_the_served_one(project, serve, model, reply):
    ran = project.suite(candidate=serve(lambda seen: reply).model(model)).run()
    assert (ran.code, ran.trial["served_model"], ran.gate("attribution")["value"]) == (3, None, 0)


@pytest.mark.parametrize("api", MODELS)
def test_a_tool_call_without_text_is_an_answer(project, serve, api):
    candidate = serve(lambda seen: CALLING[api]).model(MODELS[api])
    trial = project.suite(candidate=candidate, checks=[{"tools": ["get_weather"]}]).run().trial
    assert (trial["accepted"], trial["tool_calls"]) == (True, [{"name": "get_weather", "arguments": OSLO}])


def test_arguments_that_are_no_json_are_kept(read):
    reply = completion(None, tool_calls=[{"function": {"name": "a", "arguments": "{oops"}}])
    assert read("chat", reply).tools == [ToolCall("a", "{oops")]


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", completion("q0", reasoning_content="hm")),
        ("chat", completion("q0", reasoning="hm")),
        ("chat", completion("<think>hm</think>\nq0")),
        (
            "chat",
            completion([{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "q0"}]),
        ),
        (
            "responses",
            response("q0", {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]}),
        ),
        ("messages", message("q0", {"type": "thinking", "thinking": "hm"})),
        ("converse", conversed("q0", {"reasoningContent": {"reasoningText": {"text": "hm"}}})),
    ],
)
def test_reasoning_is_kept_apart(project, serve, api, reply):
    trial = project.suite(candidate=serve(lambda seen: reply).model(MODELS[api])).run().trial
    assert (trial["output"], trial["reasoning"], trial["accepted"]) == ("q0", "hm", True)


@pytest.mark.parametrize("api", MODELS)
def test_a_cut_off_answer_names_the_limit_unless_it_is_allowed(read, api):
    failure = read(api, CUT_OFF[api], params={"max_tokens": 20})
    assert (failure.category, failure.partial.output) == (Category.TRUNCATED, "q0")
    assert failure.message == "the answer was cut off at max_tokens 20"
    assert failure.partial.cost_usd > 0
    assert read(api, CUT_OFF[api], params={"max_tokens": 20}, allow_truncated=True).output == "q0"


def test_a_server_that_cannot_say_incomplete_is_cut_off_at_the_limit(read):
    at_limit = {"params": {"max_tokens": 5}}
    assert read("responses", response("a"), **at_limit).category is Category.TRUNCATED
    assert read("responses", response("a", incomplete_details=None), **at_limit).output == "a"


def test_a_limit_that_the_user_did_not_set_is_named_too(read):
    assert read("chat", CUT_OFF["chat"]).message.endswith("the model's own token limit")
    assert read("messages", CUT_OFF["messages"]).message.endswith("the default max_tokens 4096")


@pytest.mark.parametrize(
    ("api", "reply", "category"),
    [
        ("chat", completion(None, refusal="I cannot"), "refused"),
        ("chat", completion("a", finish_reason="content_filter"), "refused"),
        ("chat", completion("a", finish_reason="novel"), "app_error"),
        ("chat", completion("a", finish_reason="error"), "unavailable"),
        ("chat", {"error": {"code": 429, "message": "slow down"}}, "rate_limited"),
        ("chat", [{"error": {"code": 503}}], "unavailable"),
        ("chat", {"choices": [{"error": {"code": 402}}]}, "billing"),
        (
            "responses",
            response("", {"type": "message", "content": [{"type": "refusal", "refusal": "no"}]}),
            "refused",
        ),
        (
            "responses",
            response("a", status="incomplete", incomplete_details={"reason": "content_filter"}),
            "refused",
        ),
        (
            "responses",
            response("a", status="incomplete", incomplete_details={"reason": "novel"}),
            "app_error",
        ),
        ("responses", response("a", status="in_progress"), "app_error"),
        ("responses", response("a", status="failed", error={"code": "server_error"}), "unavailable"),
        ("responses", response("a", status="failed", error={"code": "invalid_prompt"}), "invalid_request"),
        ("messages", {"type": "error", "error": {"type": "overloaded_error"}}, "unavailable"),
        ("messages", message("a", stop_reason="refusal"), "refused"),
        ("messages", message("a", stop_reason="model_context_window_exceeded"), "truncated"),
        ("messages", message("a", stop_reason="pause_turn"), "app_error"),
        ("messages", message("a", stop_reason="schema_enforcement_failed"), "app_error"),
        ("converse", conversed("a", stopReason="guardrail_intervened"), "refused"),
        ("converse", conversed("a", stopReason="content_filtered"), "refused"),
        ("converse", conversed("a", stopReason="malformed_model_output"), "app_error"),
        ("converse", conversed("a", stopReason="malformed_tool_use"), "app_error"),
    ],
)
def test_a_200_is_not_yet_a_success(read, api, reply, category):
    failure = read(api, reply, allow_truncated=True)
    assert (failure.category, failure.billable) == (category, True)


DETAILS = {"cached_tokens": 60, "cache_write_tokens": 30}


@pytest.mark.parametrize(
    ("api", "counts"),
    [
        ("chat", {"prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": DETAILS}),
        (
            "chat",
            {
                "prompt_tokens": 100,
                "completion_tokens": 2,
                "total_tokens": 109,
                "prompt_tokens_details": DETAILS,
            },
        ),
        ("responses", {"input_tokens": 100, "output_tokens": 9, "input_tokens_details": DETAILS}),
        (
            "messages",
            {
                "input_tokens": 10,
                "output_tokens": 9,
                "cache_read_input_tokens": 60,
                "cache_creation_input_tokens": 30,
            },
        ),
        (
            "converse",
            {"inputTokens": 10, "outputTokens": 9, "cacheReadInputTokens": 60, "cacheWriteInputTokens": 30},
        ),
    ],
)
def test_each_way_to_count_gives_the_same_usage(read, api, counts):
    assert read(api, REPLIES[api]("a") | {"usage": counts}).usage == Usage(100, 9, 60, 30)


@pytest.mark.parametrize(
    "counts", [None, "many", {"prompt_tokens": 3}, {"prompt_tokens": -1, "completion_tokens": 1}]
)
def test_missing_usage_is_an_unknown_cost(read, counts):
    answer = read("chat", completion("a") | {"usage": counts})
    assert (answer.output, answer.usage, answer.cost_usd, answer.cost_source) == ("a", None, None, "unknown")


@pytest.mark.parametrize(
    ("reported", "options", "cost", "source"),
    [
        ({"cost": 0.5}, {"price": {"input": 1, "output": 2}}, 0.5, "provider"),
        ({"cost": 0}, {}, 0, "provider"),
        ({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, {}, 2.5, "provider"),
        (
            {"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 2}},
            {},
            0.5,
            "provider",
        ),
        ({"cost": 0.5, "is_byok": True}, {"price": {"input": 1, "output": 2}}, 20e-6, "suite"),
        ({"cost": -1}, {}, (10 * 0.75 + 5 * 4.5) / 1e6, "price_table"),
    ],
)
def test_a_cost_says_where_it_came_from(read, reported, options, cost, source):
    reply = completion("a")
    reply["usage"] |= reported
    answer = read("openrouter/openai/gpt-5.4-mini", reply, **options)
    assert (answer.cost_usd, answer.cost_source) == (pytest.approx(cost), source)


@pytest.mark.parametrize("api", MODELS)
@pytest.mark.parametrize("status", [200, 502])
def test_a_page_instead_of_a_reply_is_quoted_whole(read, api, status):
    page = "<html>" + "x" * 5000 + "the end"
    failure = read(api, web.Response(text=page, status=status))
    assert failure.category is Category.UNAVAILABLE
    assert page in failure.message


def damaged(value, data):
    """JSON data with one part, chosen at random, replaced by something else."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    if not keys or data.draw(st.integers(0, 7)) == 7:
        return data.draw(
            st.sampled_from([None, True, -1, 1.5, 10**30, float("nan"), "", "x", [], [1], {}, {"a": 1}])
        )
    key, copy = data.draw(st.sampled_from(keys)), value.copy()
    copy[key] = damaged(value[key], data)
    return copy


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(api=st.sampled_from(list(MODELS)), data=st.data())
def test_a_malformed_reply_gives_a_failure_or_a_well_typed_answer(read, variables, api, data):  # noqa: F811
    variables(AWS_BEARER_TOKEN_BEDROCK="token")
    result = read(api, damaged(data.draw(st.sampled_from([REPLIES[api]("a"), CALLING[api]])), data))
    answer = result.partial if isinstance(result, Failure) else result
    assert isinstance(result, Answer) or isinstance(result.message, str)
    assert answer is None or isinstance(
        msgspec.json.decode(msgspec.json.encode(answer), type=Answer).output, str
    )
