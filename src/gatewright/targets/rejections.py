"""Sorts the errors of providers and apps into categories, which decide retries and blame."""

import re
from collections.abc import Mapping
from typing import Any

from gatewright.core.failure import Category, Failure
from gatewright.core.http import retry_after
from gatewright.core.text import as_text

_PROVIDER_STATUS = {
    401: Category.AUTH,
    402: Category.BILLING,
    403: Category.AUTH,
    404: Category.UNKNOWN_MODEL,
    407: Category.AUTH,
    408: Category.PROVIDER_TIMEOUT,
    409: Category.UNAVAILABLE,
    424: Category.UNAVAILABLE,
    429: Category.RATE_LIMITED,
}
_CODES = {
    "insufficient_quota": Category.BILLING,
    "credit_balance_exhausted": Category.BILLING,
    "organization_usage_limit_exceeded": Category.BILLING,
    "enforced_spend_limit_reached": Category.BILLING,
    "ServiceQuotaExceededException": Category.BILLING,
    "API_KEY_INVALID": Category.AUTH,
    "model_not_found": Category.UNKNOWN_MODEL,
    "content_filter": Category.REFUSED,
}
# A 400 is the request's fault, but for these, which only their wording tells apart.
_WORDS_OF_A_400 = (
    (r"API key not valid|API key expired|pass a valid API key|Incorrect API key", Category.AUTH),
    (r"reached your specified .*usage limits|credit balance is too low", Category.BILLING),
    (r"model identifier is invalid|not a valid model ID|on-demand throughput", Category.UNKNOWN_MODEL),
)
_WORDS_WITHIN = 500
_PROFILE_HINT = " Use the id of an inference profile: put `us.`, `eu.` or `global.` before the model's id."
# What an error inside a 200 would have been on its own. Any other is the server's.
_STATUS_BY_NAME = {
    **dict.fromkeys(("invalid_request_error", "invalid_prompt", "validationException"), 400),
    **dict.fromkeys(("rate_limit_error", "rate_limit_exceeded", "throttlingException"), 429),
    "context_length_exceeded": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "timeout_error": 408,
    "request_too_large": 413,
}


def provider_rejection(status: int, headers: Mapping[str, str], body: Any) -> Failure:
    """`body` is the parsed reply, or its text. Headers are looked up in lower case."""
    return _failure(f"HTTP {status}", status, headers, body, billable=False)


def error_within(headers: Mapping[str, str], body: Any) -> Failure:
    """An error that came under a 200, when work that may be billed had begun."""
    error = error_in(body)
    names = [str(error.get(key)) for key in ("code", "type")]
    numbered = (int(name) for name in names if re.fullmatch("[45][0-9][0-9]", name))
    named = (_STATUS_BY_NAME[name] for name in names if name in _STATUS_BY_NAME)
    status = next(numbered, None) or next(named, 500)
    return _failure("an error inside an HTTP 200", status, headers, body, billable=True)


def error_in(body: Any) -> Mapping[str, Any]:
    """The error object of a reply, wherever this provider puts it."""
    body = body[0] if isinstance(body, list) and len(body) == 1 else body
    error = body.get("error", body) if isinstance(body, dict) else {}
    return error if isinstance(error, dict) else {"message": error}


def _failure(head: str, status: int, headers: Mapping[str, str], body: Any, *, billable: bool) -> Failure:
    error = error_in(body)
    aws_name = headers.get("x-amzn-errortype", "").partition(":")[0]
    message = as_text(error.get("message") or error.get("Message") or body or "no message")
    wait = retry_after(headers)
    category = _category_by_code(error, aws_name) or _category_by_status(
        status, message, waits=wait is not None
    )
    for upstream in _found(error, "metadata", "raw"):  # OpenRouter's own message says little
        message += f" ({as_text(upstream)})"
    message += _PROFILE_HINT if "on-demand throughput" in message else ""
    return Failure(
        category,
        ": ".join(filter(None, (head, aws_name, message))),
        retry_after=_retry_delay(error) if wait is None else wait,
        retryable=status >= 400 and status != 424 and headers.get("x-should-retry") != "false",
        billable=billable,
    )


def _category_by_code(error: Mapping[str, Any], aws_name: str) -> Category | None:
    details = [*_found(error, "details", "error_code"), *_found(error, "details", "reason")]
    for code in map(str, (error.get("code"), error.get("type"), aws_name, *details)):
        if code in _CODES:
            return _CODES[code]
        if code.endswith("_spend_limit_exceeded"):
            return Category.BILLING
    if any("PerDay" in str(quota) for quota in _found(error, "details", "violations", "quotaId")):
        return Category.BILLING
    return Category.REFUSED if _found(error, "metadata", "flagged_input") else None


def _category_by_status(status: int, message: str, *, waits: bool) -> Category:
    if status == 402 and waits:
        return Category.RATE_LIMITED
    for words, category in _WORDS_OF_A_400 if status == 400 else ():
        if re.search(words, message[:_WORDS_WITHIN]):
            return category
    fallback = Category.INVALID_REQUEST if 400 <= status < 500 else Category.UNAVAILABLE
    return _PROVIDER_STATUS.get(status, fallback)


def _found(data: Any, *keys: str) -> list[Any]:
    """The values at a path, on which any step may be a list or missing."""
    values = [data]
    for key in keys:
        items = [item for value in values for item in (value if isinstance(value, list) else [value])]
        values = [item[key] for item in items if isinstance(item, Mapping) and key in item]
    return values


def _retry_delay(error: Mapping[str, Any]) -> float | None:
    """Gemini puts it in the body, as "30s"."""
    delays = _found(error, "details", "retryDelay")
    return retry_after({"retry-after": str(delays[0]).removesuffix("s")}) if delays else None
