"""Validation against a JSON Schema in bounded time, which jsonschema alone does not promise."""

from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import extend, validator_for
from referencing import Registry

from gatewright.core.errors import LimitError
from gatewright.core.text import nfc
from gatewright.suite.allowance import Allowance, Deadline
from gatewright.suite.patterns import compile_regex

SCHEMA_SECONDS = 5
_HOLD_DATA = ("const", "enum")
_deadline: ContextVar[Deadline] = ContextVar("deadline")
Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Any], Any]


class SchemaValidator:
    def __init__(self, schema: dict[str, Any], where: str) -> None:
        self._allowance = Allowance("the schema", SCHEMA_SECONDS)
        self._compile = cache(lambda pattern: compile_regex(pattern, where))
        stock = validator_for(schema, Draft202012Validator)
        self._stock_additional = stock.VALIDATORS["additionalProperties"]
        keywords: dict[str, Any] = dict(stock.VALIDATORS) | {
            "pattern": self._pattern,
            "patternProperties": self._pattern_properties,
            "additionalProperties": self._additional_properties,
            "uniqueItems": _unique_items,
        }
        bounded = extend(stock, {name: _timed(keyword) for name, keyword in keywords.items()})  # type: ignore[no-untyped-call]
        # With an empty registry, a `$ref` to a URL is never fetched.
        self._validator = bounded(
            _without(schema, schema.get("$schema")), registry=Registry(), format_checker=stock.FORMAT_CHECKER
        )

    def best_error(self, data: Any) -> ValidationError | None:
        def validate(deadline: Deadline) -> ValidationError | None:
            _deadline.set(deadline)
            error: ValidationError | None = best_match(self._validator.iter_errors(data))
            return error

        try:
            return self._allowance.spend(validate)
        except RecursionError:
            raise LimitError("the schema's `$ref` leads back to itself too many times") from None

    def _matches(self, pattern: str, text: str) -> bool:
        return bool(self._compile(pattern).search(nfc(text), timeout=_deadline.get().left()))

    def _pattern(self, validator: Any, pattern: str, value: Any, schema: Any) -> Errors:
        if isinstance(value, str) and not self._matches(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    def _pattern_properties(
        self, validator: Any, patterns: dict[str, Any], value: Any, schema: Any
    ) -> Errors:
        for pattern, wanted in patterns.items() if isinstance(value, dict) else ():
            for key in value:
                if self._matches(pattern, key):
                    yield from validator.descend(value[key], wanted, path=key, schema_path=pattern)

    def _additional_properties(self, validator: Any, allowed: Any, value: Any, schema: Any) -> Any:
        if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
            matched = [key for key in value if any(self._matches(pattern, key) for pattern in patterns)]
            schema = {"properties": {*schema.get("properties", ()), *matched}}
        return self._stock_additional(validator, allowed, value, schema)


def _timed(keyword: Keyword) -> Keyword:
    def run(validator: Any, argument: Any, value: Any, schema: Any) -> Any:
        _deadline.get().left()
        return keyword(validator, argument, value, schema)

    return run


def _without(schema: Any, dialect: str | None) -> Any:
    """At a `$schema`, jsonschema goes back to its own validator, which has no deadline."""
    if isinstance(schema, list):
        return [_without(each, dialect) for each in schema]
    if not (dialect and isinstance(schema, dict)):
        return schema
    kept = {key: value for key, value in schema.items() if (key, value) != ("$schema", dialect)}
    return {key: value if key in _HOLD_DATA else _without(value, dialect) for key, value in kept.items()}


def _unique_items(validator: Any, wanted: bool, value: Any, schema: Any) -> Errors:
    """jsonschema compares each pair of objects."""
    if wanted and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError(f"{value!r} has non-unique elements")


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("list", *map(_hashable, value))
    return ("bool", value) if isinstance(value, bool) else value
