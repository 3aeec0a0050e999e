"""Whose fault an exception from a Python target is, read from its chain of causes."""

import errno
import socket
from collections.abc import Iterator

from gatewright.core.errors import ExternalError
from gatewright.core.failure import EXTERNAL, Category, Failure
from gatewright.targets.python.function import describe
from gatewright.targets.rejections import provider_rejection

# By name, because the app's clients are not installed for our sake.
_TIMEOUTS = frozenset(
    {
        "APITimeoutError",
        "TimeoutException",
        "Timeout",
        "ServerTimeoutError",
        "ReadTimeoutError",
        "ConnectTimeoutError",
    }
)
_DISCONNECTIONS = frozenset(
    {
        "APIConnectionError",
        "ConnectError",
        "ClientConnectorError",
        "EndpointConnectionError",
        "ServerDisconnectedError",
    }
)
_NO_ROUTE = frozenset({errno.ENETUNREACH, errno.EHOSTUNREACH})


def failure_from(error: BaseException) -> Failure:
    message = describe(error)
    for cause in _chain(error):
        if (failure := _external(cause, message)) and failure.category in EXTERNAL:
            return failure
    return Failure(Category.APP_ERROR, message)


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen: set[int] = set()
    pending: list[BaseException | None] = [error]
    while pending:
        if (cause := pending.pop()) is not None and id(cause) not in seen:
            seen.add(id(cause))
            yield cause
            pending.append(cause.__cause__ or (None if cause.__suppress_context__ else cause.__context__))
            pending += getattr(cause, "exceptions", ()) if isinstance(cause, BaseExceptionGroup) else ()
            if isinstance(reason := getattr(cause, "reason", None), BaseException):
                pending.append(reason)


def _external(error: BaseException, message: str) -> Failure | None:
    names = {kind.__name__ for kind in type(error).__mro__}
    if isinstance(error, ExternalError):
        return Failure(Category.UNAVAILABLE, message, billable=False)
    if names & _TIMEOUTS or (
        "URLError" in names and isinstance(getattr(error, "reason", None), TimeoutError)
    ):
        return Failure(Category.PROVIDER_TIMEOUT, message)
    refused = isinstance(error, ConnectionRefusedError | ConnectionResetError | socket.gaierror)
    if refused or names & _DISCONNECTIONS or (isinstance(error, OSError) and error.errno in _NO_ROUTE):
        return Failure(Category.UNREACHABLE, message, billable=False)
    return _rejection(error, message)


def _rejection(error: BaseException, message: str) -> Failure | None:
    """The HTTP status that the error of a provider's SDK or of an HTTP client carries."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):  # botocore
        statuses = [response.get("ResponseMetadata", {}).get("HTTPStatusCode")]
    else:
        statuses = [
            getattr(holder, name, None) for holder in (error, response) for name in ("status_code", "status")
        ]
        statuses.append(None if isinstance(error, SystemExit) else getattr(error, "code", None))
    status = next((each for each in statuses if isinstance(each, int) and 400 <= each < 600), None)
    if status is None:
        return None
    headers = getattr(response, "headers", None) or getattr(error, "headers", None) or {}
    headers = {name.lower(): value for name, value in headers.items()}
    failure = provider_rejection(status, headers, getattr(error, "body", None))
    # A 404 inside an app is more often its own bug than a retired model.
    if failure.category is Category.UNKNOWN_MODEL and "model" not in message.lower():
        return None
    failure.message = message
    return failure
