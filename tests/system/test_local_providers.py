"""Chat, Responses and Messages against a real llama.cpp server."""

import json

import pytest

from tests.support.providers import CITY, WEATHER, attempt, variables  # noqa: F401

APIS = {
    "chat": {"model": "openai/smollm2"},
    "responses": {"model": "openai/smollm2", "api": "responses"},
    "messages": {"model": "anthropic/smollm2", "api_version": "2023-06-01"},
}


def model(api, base_url, max_tokens, **options):
    return (
        APIS[api] | {"base_url": base_url, "params": {"temperature": 0, "max_tokens": max_tokens}} | options
    )


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_calls_in_a_row_need_no_retry(project, local_llm, api, stream):
    candidate = model(
        api, local_llm("135M"), 12, system="Answer briefly.", stream=stream, allow_truncated=True
    )
    case = {"input": "What is the capital of France?", "expected": "Paris"}
    ran = project.suite(
        [case], candidate=candidate, checks=["contains"], repeats=3, concurrency=1, retries=0
    ).run()
    assert ran.code == 0, ran.trials
    for trial in ran.trials:
        assert trial["served_model"] == "smollm2-135m"
        assert trial["usage"]["input_tokens"] > 10
        assert 0 < trial["usage"]["output_tokens"] <= 12
        assert (trial["first_token_ms"] is not None) is stream


@pytest.mark.parametrize("api", APIS)
def test_a_cut_off_answer_is_noticed(local_llm, api):
    failure = attempt(model(api, local_llm("135M"), 2), "Tell a long story.")
    assert failure.message == "the answer was cut off at max_tokens 2"


def test_structured_output(local_llm):
    answer = attempt(model("chat", local_llm("135M"), 40, output_schema=CITY), "Name a city in France.")
    assert json.loads(answer.output).keys() == {"city"}


@pytest.mark.parametrize(("api", "stream"), [("chat", False), *((api, True) for api in APIS)])
def test_a_tool_call(local_llm, api, stream):
    settings = model(api, local_llm("360M", tools=True), 60, tools=[WEATHER], stream=stream)
    call = attempt(settings, "What is the weather in Paris?").tools[0]
    assert (call.name, call.arguments) == ("get_weather", {"city": "Paris"})
