"""The schema of structured output: where it comes from, and how OpenAI's APIs take it."""

from typing import Any

from gatewright.files.yaml import load_yaml
from gatewright.suite.section import Section

SCHEMA_NAME = "answer"
_NOT_STRICT = frozenset(
    {"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas", "patternProperties", "contains"}
)


def schema_at(section: Section, given: dict[str, Any] | str | None) -> dict[str, Any] | None:
    """The schema that is written here, or in the file that is named here."""
    if given is None:
        return None
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    schema = load_yaml(section.path()).data if isinstance(given, str) else given
    if not (schema and isinstance(schema, dict)):
        raise section.error(
            "`output_schema` is not a JSON Schema", "Write a mapping, such as {type: object}."
        )
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        problem = f"the schema is not valid at {error.json_path}: {error.message}"
        raise section.error(problem, "See json-schema.org for the keywords.") from None
    return schema


def openai_format(schema: dict[str, Any]) -> dict[str, Any]:
    """Enforced where OpenAI can enforce it. Asking for that with any other schema is a 400."""
    return {
        "name": SCHEMA_NAME,
        "schema": schema,
        "strict": schema.get("type") == "object" and _closed(schema),
    }


def _closed(schema: Any) -> bool:
    """Whether every object requires all of its properties, and allows no others."""
    if not isinstance(schema, dict) or not _NOT_STRICT.isdisjoint(schema):
        return False
    if {"type", "anyOf", "$ref"}.isdisjoint(schema) or (
        "array" in schema.get("type", "") and "items" not in schema
    ):
        return False
    properties = schema.get("properties", {})
    if "object" in schema.get("type", "") and (
        schema.get("additionalProperties") is not False or set(schema.get("required", ())) != set(properties)
    ):
        return False
    named = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("definitions", {}).values()]
    items = [schema["items"]] if "items" in schema else []
    return all(map(_closed, [*named, *items, *schema.get("anyOf", ())]))
