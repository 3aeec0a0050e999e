from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.failure import TRANSIENT
from gatewright.core.http import retry_after
from gatewright.targets.rejections import error_within, provider_rejection


def error(message="no", **fields):
    return {"error": {"message": message, **fields}}


def gemini(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "30s"}]
    return [error("You exceeded your current quota", code=429, details=details)]


def aws(name):
    return {"x-amzn-errortype": f"{name}:http://internal.amazon.com/coral/"}


@pytest.mark.parametrize(
    ("status", "headers", "body", "category", "retried"),
    [
        (400, {}, error(), "invalid_request", False),
        (401, {}, error(), "auth", False),
        (404, {}, error(), "unknown_model", False),
        (408, {}, "", "provider_timeout", True),
        (409, {}, "", "unavailable", True),
        (429, {}, error(), "rate_limited", True),
        (500, {}, "<html>", "unavailable", True),
        (500, {"x-should-retry": "false"}, "", "unavailable", False),
        (429, {}, error(type="insufficient_quota"), "billing", False),
        (429, {}, error(code="credit_balance_exhausted"), "billing", False),
        (429, {}, error(code="project_spend_limit_exceeded"), "billing", False),
        (429, {}, error(code="organization_usage_limit_exceeded"), "billing", False),
        (400, {}, error(code="model_not_found"), "unknown_model", False),
        (400, {}, error(code="content_filter"), "refused", False),
        (402, {}, error(code=402), "billing", False),
        (402, {"retry-after": "2"}, error(code=402), "rate_limited", True),
        (403, {}, error(metadata={"flagged_input": "x"}), "refused", False),
        (400, {}, [error(details=[{"reason": "API_KEY_INVALID"}])], "auth", False),
        (400, {}, [error("Please pass a valid API key")], "auth", False),
        (429, {}, gemini("GenerateRequestsPerMinutePerProject"), "rate_limited", True),
        (429, {}, gemini("GenerateRequestsPerDayPerProject"), "billing", False),
        (529, {}, error(type="overloaded_error"), "unavailable", True),
        (429, {}, error(details={"error_code": "enforced_spend_limit_reached"}), "billing", False),
        (400, {}, error("You have reached your specified workspace API usage limits."), "billing", False),
        (429, aws("ThrottlingException"), {"message": "no"}, "rate_limited", True),
        (429, aws("ModelNotReadyException"), {"message": "no"}, "rate_limited", True),
        (424, aws("ModelErrorException"), {"message": "no"}, "unavailable", False),
        (403, aws("AccessDeniedException"), {"Message": "no"}, "auth", False),
        (400, aws("ValidationException"), {"message": "no"}, "invalid_request", False),
        (
            400,
            aws("ValidationException"),
            {"message": "The provided model identifier is invalid."},
            "unknown_model",
            False,
        ),
    ],
)
def test_categories_and_retries(status, headers, body, category, retried):
    failure = provider_rejection(status, headers, body)
    assert (failure.category, failure.retryable and failure.category in TRANSIENT) == (category, retried)
    assert not failure.billable


def test_a_bare_bedrock_id_gets_a_hint():
    said = {"message": "Invocation of model ID m with on-demand throughput isn’t supported."}
    failure = provider_rejection(400, aws("ValidationException"), said)
    assert failure.category == "unknown_model"
    assert failure.message.startswith(f"HTTP 400: ValidationException: {said['message']}")
    assert "`us.`" in failure.message


def test_messages_are_whole():
    long = "x" * 100_000
    assert (
        provider_rejection(502, {}, error(long, metadata={"raw": "cause"})).message
        == f"HTTP 502: {long} (cause)"
    )


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "0"}, 0),
        ({"retry-after": "nan"}, 30),
        ({}, 30),
    ],
)
def test_the_wait_is_from_the_headers_else_from_geminis_body(headers, seconds):
    assert provider_rejection(429, headers, gemini("PerMinute")).retry_after == seconds


def test_the_wait_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after({"retry-after": date}) == pytest.approx(3600, abs=60)


KEYS = st.sampled_from(
    ["error", "message", "code", "type", "details", "metadata", "raw", "violations", "retryDelay"]
)
DATA = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(),
    lambda data: st.lists(data) | st.dictionaries(KEYS, data),
)


@given(DATA)
def test_any_body_gives_a_failure(body):
    assert provider_rejection(503, {}, body).message.startswith("HTTP 503: ")
    assert error_within({}, body).billable
