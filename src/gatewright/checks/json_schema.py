"""`json_schema`: the answer is JSON of a given shape."""

from typing import Any

from pydantic import Field

from gatewright.checks.base import Check, CheckSettings, Score
from gatewright.checks.schema_validator import SchemaValidator
from gatewright.checks.values import NOT_JSON, json_to_check
from gatewright.core.answer import Answer
from gatewright.core.case import Case
from gatewright.core.digest import digest
from gatewright.suite.schemas import schema_at
from gatewright.suite.section import Section
from gatewright.targets import Host


class JsonSchemaSettings(CheckSettings):
    json_schema: dict[str, Any] | str | None = Field(description="A schema, or its file. Default: any JSON.")


class JsonSchema(Check):
    settings_type = JsonSchemaSettings
    checks_structure = True

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings = section.parse(JsonSchemaSettings)
        self._schema = schema_at(section["json_schema"]) or {}
        # What `path` picks out is data already: a text there is a JSON string, not JSON to parse.
        self._parses = not settings.path or bool(settings.extract)
        self._validator = SchemaValidator(self._schema, section["json_schema"].where)

    def contents(self) -> dict[str, str]:
        return {"schema": digest(self._schema)}

    def score(self, answer: Answer, case: Case) -> Score:
        if (data := json_to_check(answer.output) if self._parses else answer.output) is NOT_JSON:
            return Score(0, "the answer is not JSON")
        error = self._validator.best_error(data)
        return Score(0, f"{error.json_path}: {error.message}") if error else Score(1)
