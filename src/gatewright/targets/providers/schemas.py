"""How OpenAI's APIs take the schema of structured output."""

from typing import Any

SCHEMA_NAME = "answer"
_NOT_STRICT = frozenset(
    {"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas", "patternProperties", "contains"}
)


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
