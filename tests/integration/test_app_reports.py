"""A Python app reports its own model calls and tools."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatewright import Answer, ExternalError, Usage, evaluate, record_model_call, record_tool_call
from gatewright.targets.pricing import listed_price
from tests.support.project import echo_cases

MODEL = "openai/gpt-4o-mini"


def listed(usage):
    return listed_price(*MODEL.split("/")).cost(usage)


@pytest.fixture
def trials_of(project):
    def run(answer, cases=1, **settings):
        evaluate(echo_cases(cases), answer, **{"checks": ["equals"], "out": "out"} | settings)
        return [json.loads(line) for line in (project.folder / "out/trials.jsonl").read_text().splitlines()]

    return run


def test_calls_fill_the_answer(trials_of):
    def answer(text):
        record_model_call(
            "house-7b", {"prompt_tokens": 10, "completion_tokens": 1}, cost_usd=0.5, latency_ms=7
        )
        record_tool_call("search", query := {"q": text})
        query.clear()
        record_model_call(MODEL, usage=Usage(1000, 100))
        return text

    (trial,) = trials_of(answer, checks=[{"tools": "search"}])
    assert (trial["accepted"], trial["tool_calls"]) == (True, [{"name": "search", "arguments": {"q": "q0"}}])
    assert (trial["usage"]["input_tokens"], trial["usage"]["output_tokens"]) == (1010, 101)
    assert trial["cost_usd"] == pytest.approx(0.5 + listed(Usage(1000, 100)))
    assert [call["cost_source"] for call in trial["model_calls"]] == ["provider", "price_table"]
    assert (trial["served_model"], trial["model_calls"][0]["latency_ms"]) == (MODEL, 7)


def test_reports_from_a_shared_pool_reach_their_own_trial(trials_of):
    with ThreadPoolExecutor(2) as pool:
        trials = trials_of(lambda text: pool.submit(record_tool_call, text).result() or text, cases=40)
    assert [trial["tools"] for trial in trials] == [[f"q{number}"] for number in range(40)]


@pytest.mark.parametrize(
    "unpriced", [("house-7b", Usage(1, 1)), ("nobody/model", Usage(1, 1)), (MODEL, None)]
)
def test_one_call_of_unknown_cost_makes_the_trials_unknown(trials_of, unpriced):
    (trial,) = trials_of(
        lambda text: record_model_call(MODEL, Usage(1, 1)) or record_model_call(*unpriced) or text
    )
    assert (trial["cost_usd"], trial["usage"] is None) == (None, unpriced[1] is None)


@pytest.mark.parametrize(("error", "attempts"), [(KeyError, 1), (ExternalError, 2)])
def test_what_was_spent_before_an_exception_is_kept(trials_of, error, attempts):
    def answer(text):
        record_model_call(MODEL, cost_usd=0.25)
        raise error

    (trial,) = trials_of(answer, retries=1)
    assert (trial["status"], trial["cost_usd"], len(trial["model_calls"])) == ("error", 0.25 * attempts, 1)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 1000, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 800}},
        {"input_tokens": 1000, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 800}},
        {"input_tokens": 200, "output_tokens": 5, "cache_read_input_tokens": 800},
    ],
)
def test_an_answer_with_usage_and_model_is_priced(trials_of, usage):
    (trial,) = trials_of(lambda text: Answer(text, usage=usage, model=MODEL))
    assert trial["cost_usd"] == listed(Usage(1000, 5, cache_read_tokens=800))
    assert trial["attempts"][0]["cost_source"] == "price_table"


def test_what_an_answer_sets_stands(trials_of):
    (trial,) = trials_of(lambda text: record_model_call(MODEL, Usage(1, 1)) or Answer(text, cost_usd=0))
    assert (trial["cost_usd"], trial["usage"]["input_tokens"]) == (0, 1)


@pytest.mark.parametrize(
    "report",
    [
        lambda: record_model_call(None),
        lambda: record_model_call(MODEL, usage=12),
        lambda: record_model_call(MODEL, usage=Usage(-1, 1)),
        lambda: record_tool_call("search", object()),
    ],
)
def test_an_invalid_report_fails_the_trial_and_does_nothing_in_production(trials_of, report):
    assert report() is None
    (trial,) = trials_of(lambda text: report() or text)
    assert (trial["error_category"], "was given invalid data" in trial["error"]) == ("app_error", True)
