"""Sorts the errors of providers and apps into categories, which decide retries and blame."""

import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from gatewright.core.failure import Category, Failure
from gatewright.core.text import as_text

_PROVIDER_STATUS = {
    401: Category.AUTH,
    402: Category.BILLING,
    403: Category.AUTH,
    404: Category.UNKNOWN_MODEL,
    407: Category.AUTH,
    408: Category.PROVIDER_TIMEOUT,
    409: Category.UNAVAILABLE,
    429: Category.RATE_LIMITED,
}
_BILLING_CODES = frozenset(
    {"insufficient_quota", "credit_balance_exhausted", "organization_usage_limit_exceeded"}
)


def provider_rejection(status: int, headers: Mapping[str, str], body: Any) -> Failure:
    """`body` is the parsed reply, or its text. Headers are looked up in lower case."""
    error = error_in(body)
    category = _category_by_code(error) or _PROVIDER_STATUS.get(status)
    if category is None:
        category = Category.INVALID_REQUEST if 400 <= status < 500 else Category.UNAVAILABLE
    return Failure(
        category,
        f"HTTP {status}: {as_text(error.get('message') or body or 'no message')}",
        retry_after=retry_after(headers),
        retryable=status >= 400 and headers.get("x-should-retry") != "false",
        billable=False,
    )


def error_in(body: Any) -> Mapping[str, Any]:
    """The error object of a reply, wherever this provider puts it."""
    error = body.get("error", body) if isinstance(body, dict) else {}
    return error if isinstance(error, dict) else {"message": error}


def _category_by_code(error: Mapping[str, Any]) -> Category | None:
    codes = {str(error.get("code")), str(error.get("type"))}
    if codes & _BILLING_CODES or any(code.endswith("_spend_limit_exceeded") for code in codes):
        return Category.BILLING
    if "model_not_found" in codes:
        return Category.UNKNOWN_MODEL
    return Category.REFUSED if "content_filter" in codes else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) * unit) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, TypeError):
        return max(0, (parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds())
    return None
