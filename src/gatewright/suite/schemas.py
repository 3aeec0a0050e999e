"""Users' JSON Schemas, written in the suite or in a file beside it."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from gatewright.files.yaml import load_yaml
from gatewright.suite.section import Section

_ANNOTATIONS = frozenset(
    {"title", "description", "default", "example", "examples", "deprecated", "readOnly", "writeOnly"}
    | {"definitions", "$defs", "$schema", "$id", "$comment", "then", "else", "minContains", "maxContains"}
)
_HOLD_NAMES = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"})
_HOLD_SCHEMAS = frozenset({"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf", "not"})


def schema_at(section: Section) -> dict[str, Any] | None:
    if (given := section.value()) is None:
        return None
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    schema = load_yaml(section.path()).data if isinstance(given, str) else given
    if not (isinstance(schema, dict) and isinstance(schema.get("$schema", ""), str)):
        raise section.error("this is not a JSON Schema", "Write a mapping, such as {type: object}.")
    validator = validator_for(schema, Draft202012Validator)
    try:
        validator.check_schema(schema)
    except (RecursionError, OverflowError):
        raise section.error("the schema, or a pattern in it, is nested too deeply", "Simplify it.") from None
    except SchemaError as error:
        problem = f"the schema is not valid at {error.json_path}: {error.message}"
        raise section.error(problem, "See json-schema.org for the keywords.") from None
    # JSON Schema ignores keywords that it does not know, so a misspelt one would accept anything.
    known = {*validator.VALIDATORS, *_ANNOTATIONS}
    for keyword in _keywords(schema):
        if keyword not in known and (nearest := get_close_matches(keyword, known, n=1, cutoff=0.8)):
            raise section.error(
                f"the schema has the unknown keyword {keyword!r}", f"Did you mean {nearest[0]!r}?"
            )
    return schema


def _keywords(schema: Any) -> Iterator[str]:
    if isinstance(schema, list):
        for each in schema:
            yield from _keywords(each)
    for keyword, value in schema.items() if isinstance(schema, dict) else ():
        if not keyword.startswith("x-"):
            yield keyword
        if keyword in _HOLD_SCHEMAS or (keyword in _HOLD_NAMES and isinstance(value, dict)):
            yield from _keywords(list(value.values()) if keyword in _HOLD_NAMES else value)
