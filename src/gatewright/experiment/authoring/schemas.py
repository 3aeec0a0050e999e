"""JSON Schemas: of the suite, for editors, and of `result.json`, for whatever reads it."""

from typing import Any

import msgspec
from pydantic.json_schema import models_json_schema

from gatewright.checks import CHECK_KINDS
from gatewright.core.result import Result
from gatewright.suite.load import LoadSettings
from gatewright.suite.monitor import MonitorSettings
from gatewright.suite.section import Settings
from gatewright.suite.settings import DatasetSettings, HostedDatasetSettings, SuiteSettings
from gatewright.targets import TARGET_KINDS
from gatewright.tracing.settings import LangfuseSettings, OtlpSettings

DRAFT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_VARIABLE = {"type": "string", "pattern": r"\$\{"}


def result_schema() -> dict[str, Any]:
    return DRAFT | msgspec.json.schema(Result)


def suite_schema() -> dict[str, Any]:
    """Covers the targets and checks that are installed, plugins too."""
    targets = [TARGET_KINDS.load(name).settings_type for name in TARGET_KINDS.names]
    checks = [CHECK_KINDS.load(name).settings_type for name in CHECK_KINDS.names]
    models: list[type[Settings]] = [SuiteSettings, DatasetSettings, LoadSettings, *targets, *checks]
    exports = {"langfuse": LangfuseSettings, "otlp": OtlpSettings}
    models += [*exports.values(), MonitorSettings, HostedDatasetSettings]
    references, schema = models_json_schema([(model, "validation") for model in models])
    reference = {model: references[model, "validation"] for model in models}
    definitions = schema["$defs"]
    for definition in definitions.values():
        definition["additionalProperties"] = False
        for setting in definition.get("properties", {}).values():
            _allow_variable(setting)
            _allow_numbers_as_text(setting)
    definitions["Target"] = {"anyOf": [reference[model] for model in targets]}
    definitions["Check"] = {"anyOf": [{"enum": CHECK_KINDS.names}, *(reference[model] for model in checks)]}
    suite: dict[str, Any] = definitions.pop(SuiteSettings.__name__)
    keys = suite["properties"]
    keys["dataset"]["anyOf"] = [{"type": "string"}, {"type": "array"}, reference[DatasetSettings]]
    keys["dataset"]["anyOf"].append(reference[HostedDatasetSettings])
    keys["checks"]["anyOf"] = [{"type": "array", "items": {"$ref": "#/$defs/Check"}}]
    keys["load"]["anyOf"] = [reference[LoadSettings]]
    keys["monitor"]["anyOf"] = [reference[MonitorSettings], {"type": "null"}]
    for name, model in exports.items():
        keys[name]["anyOf"] = [reference[model], {"type": ["boolean", "null"]}]
    for arm in ("baseline", "candidate"):
        keys[arm]["$ref"] = "#/$defs/Target"
    keys["candidates"]["anyOf"] = [{"type": "object", "additionalProperties": {"$ref": "#/$defs/Target"}}]
    return DRAFT | suite | {"title": "Gatewright suite", "$defs": definitions}


def _allow_variable(setting: dict[str, Any]) -> None:
    """`concurrency: ${N}` is text until it is read."""
    setting.pop("title", None)
    if "anyOf" in setting:
        setting["anyOf"].append(_VARIABLE)
    elif setting.get("type") in ("integer", "number", "boolean"):
        setting["anyOf"] = [{"type": setting.pop("type")}, _VARIABLE]


def _allow_numbers_as_text(schema: dict[str, Any]) -> None:
    """`env: {PORT: 8001}` and `version: 2` are read as text."""
    if schema.get("type") == "string" and not schema.keys() & {"pattern", "enum", "const"}:
        schema["type"] = ["string", "number"]
    for part in (*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(part, dict):
            _allow_numbers_as_text(part)
