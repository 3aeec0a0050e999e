"""Why an attempt gave no answer, and whose fault that is."""

from dataclasses import dataclass
from enum import StrEnum

from gatewright.core.answer import Answer


class Category(StrEnum):
    APP_ERROR = "app_error"
    APP_TIMEOUT = "app_timeout"
    INVALID_REQUEST = "invalid_request"
    NO_ANSWER = "no_answer"
    TRUNCATED = "truncated"
    REFUSED = "refused"
    SIDE_EFFECT = "side_effect"
    RATE_LIMITED = "rate_limited"
    UNAVAILABLE = "unavailable"
    UNREACHABLE = "unreachable"
    PROVIDER_TIMEOUT = "provider_timeout"
    AUTH = "auth"
    BILLING = "billing"
    UNKNOWN_MODEL = "unknown_model"
    CHALLENGED = "challenged"
    NOT_RECORDED = "not_recorded"
    OVER_BUDGET = "over_budget"


# A later attempt may succeed.
TRANSIENT = frozenset(
    {Category.RATE_LIMITED, Category.UNAVAILABLE, Category.UNREACHABLE, Category.PROVIDER_TIMEOUT}
)
# Every other call would fail the same way.
FATAL = frozenset({Category.AUTH, Category.BILLING, Category.UNKNOWN_MODEL, Category.CHALLENGED})
OUTAGE = TRANSIENT | FATAL
# Missing evidence. Every other category is the target's own fault, and scores 0.
EXTERNAL = OUTAGE | {Category.NOT_RECORDED, Category.OVER_BUDGET}


@dataclass(slots=True)
class Failure:
    """`partial` is what arrived all the same: a cut-off answer has text and a cost.

    A call that was turned away before any work is not `billable`; any other may have cost something.
    """

    category: Category
    message: str
    partial: Answer | None = None
    retry_after: float | None = None
    retryable: bool = True
    billable: bool = True
