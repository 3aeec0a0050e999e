"""The variables that OpenTelemetry's own exporters read."""

import os
import re
from urllib.parse import unquote

from gatewright.core.errors import InputError
from gatewright.core.redaction import names_a_secret
from gatewright.suite.environment import Environment

# A header that is this long is taken for a key, whatever its name.
_KEY_CHARS = 16


def exporter_variable(setting: str) -> tuple[str, str]:
    """Its name and value. The one for traces wins over the general one."""
    names = (f"OTEL_EXPORTER_OTLP_TRACES_{setting}", f"OTEL_EXPORTER_OTLP_{setting}")
    name = names[0] if os.environ.get(names[0], "").strip() else names[1]
    return name, os.environ.get(name, "").strip()


def headers(environment: Environment, where: str) -> dict[str, str]:
    name, _ = exporter_variable("HEADERS")
    found = _pairs(name, where)
    for header, value in found.items():
        if not (re.fullmatch(r"[\w.-]+", header, re.ASCII) and value.isprintable()):
            raise InputError(where, f"{name} holds what cannot be a header", "Write it like api-key=abc.")
        if names_a_secret(header) or len(value) >= _KEY_CHARS:
            environment.conceal(value.rpartition(" ")[2])
    return found


def resource(environment: Environment, where: str) -> dict[str, str]:
    found = {"service.name": "gatewright"} | _pairs("OTEL_RESOURCE_ATTRIBUTES", where)
    found["service.name"] = os.environ.get("OTEL_SERVICE_NAME") or found["service.name"]
    return dict(environment.redactor().data(found))


def _pairs(name: str, where: str) -> dict[str, str]:
    entries = [entry.partition("=") for entry in os.environ.get(name, "").split(",") if entry.strip()]
    if not all(key.strip() and equals for key, equals, _ in entries):
        raise InputError(where, f"{name} is not a list of pairs", "Write it like key=value,other=value.")
    return {unquote(key).strip(): unquote(value).strip() for key, _, value in entries}
