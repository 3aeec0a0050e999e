"""The assertions that only compare, and how promptfoo reads what code and graders return."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from gatewright.checks.values import NOT_JSON, json_in, same_json
from gatewright.promptfoo.node import Threw
from gatewright.promptfoo.values import comma_separated, from_yaml, js_number, js_string, js_text, objects_in

if TYPE_CHECKING:
    from gatewright.checks.schema_validator import SchemaValidator

_AJV_DIALECT = "http://json-schema.org/draft-07/schema#"


@dataclass(frozen=True)
class Verdict:
    """promptfoo keeps these apart: a low score may pass, and a high one fail."""

    passed: bool
    score: float
    reason: str = ""

    @classmethod
    def of(cls, passed: bool, reason: str) -> "Verdict":
        return cls(passed, float(passed), "" if passed else reason)


def _contains(text: str, value: Any, *, fold: bool, need: Callable[[Iterable[bool]], bool] | None) -> bool:
    wanted = [value] if need is None else comma_separated(value) if isinstance(value, str) else value
    if value == "" or not wanted:
        raise Threw("there is nothing to look for")
    cased = str.lower if fold else str
    return (need or all)(cased(js_string(each)) in cased(text) for each in wanted)


def _equals(text: str, value: Any) -> bool:
    return same_json(json_in(text), value) if isinstance(value, dict | list) else text == js_string(value)


def _starts_with(text: str, value: Any) -> bool:
    if not (value and isinstance(value, str)):
        raise Threw("`starts-with` needs a text")
    return text.startswith(value)


def _fits(data: Any, schema: Any) -> bool:
    return not schema or _validator(js_text(schema)).best_error(data) is None


@lru_cache(maxsize=256)
def _validator(text: str) -> "SchemaValidator":
    from gatewright.checks.schema_validator import SchemaValidator

    if not isinstance(schema := from_yaml(text) if json_in(text) is NOT_JSON else json_in(text), dict):
        raise Threw("the schema is not a mapping")
    return SchemaValidator(schema | {"$schema": _AJV_DIALECT}, "the assertion's schema")


MATCHERS: dict[str, Callable[[str, Any], bool]] = {
    "equals": _equals,
    "starts-with": _starts_with,
    "is-json": lambda text, schema: (data := json_in(text)) is not NOT_JSON and _fits(data, schema),
    "contains-json": lambda text, schema: any(_fits(data, schema) for data in objects_in(text)),
    **{
        f"{start}contains{end}": partial(_contains, fold=bool(start), need=need)
        for start in ("", "i")
        for end, need in (("", None), ("-any", any), ("-all", all))
    },
}


def script_verdict(result: Any, threshold: float | None, *, negated: bool, python: bool) -> Verdict:
    """`not-` turns the pass around, and of the scores only a bool's."""
    if python and isinstance(result, str):
        result = json_in(result if result.startswith("{") else result.lower())
    if isinstance(result, bool):
        return Verdict.of(result != negated, f"the code returned {js_string(result)}")
    if isinstance(result, int | float) and math.isfinite(result):
        passed = result > 0 if threshold is None else result >= threshold
        return Verdict(passed != negated, result, f"the code returned {result:g}")
    if isinstance(result, dict):
        match ({"pass": result.get("pass_")} if python else {}) | result:
            case {"pass": bool(passed), "score": int(score) | float(score), "reason": str(reason)}:
                passed &= not python or threshold is None or score >= threshold
                return Verdict(passed != negated, score, reason)
    raise Threw("the code must return a bool, a number or {pass, score, reason}")


def grader_verdict(reply: Any, threshold: float | None) -> Verdict | None:
    """None where the reply holds no verdict."""
    given = next(objects_in(reply), None) if isinstance(reply, str) else reply
    if not isinstance(given, dict):
        return None
    score = math.nan if given.get("score") in (None, "") else js_number(given["score"])
    if given.get("pass") is None:
        passed = score > 0 or threshold is not None
    else:
        passed = js_string(given["pass"]).lower() in ("true", "yes", "pass", "y")
        score = score if math.isfinite(score) else float(passed)
    passed &= threshold is None or score >= threshold
    return Verdict(passed, score, js_string(given.get("reason"))) if math.isfinite(score) else None
