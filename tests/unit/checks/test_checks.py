import asyncio
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright import Answer, Case, InputError, ToolCall
from gatewright.checks import Criterion, Score
from gatewright.runner.grader import mark
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets import Host


def score(spec, output, expected=None, *, tools=(), metadata=None):
    """The score, or None if it is missing."""
    host = Host(Environment(), earlier_run=None)
    criterion = Criterion(Section.of(spec, "suite:1", Path()), host)
    case = Case("c", "question", expected, metadata=metadata or {})
    criterion.check.validate(case)
    result = asyncio.run(mark(criterion, Answer(output, tools=tools), case, timeout=0.5))
    host.executor.close()
    return result.value if isinstance(result, Score) else None


@pytest.mark.parametrize(
    ("spec", "output", "expected", "right"),
    [
        ("equals", "Paris\n", "Paris", 1),
        ("equals", "paris", "Paris", 0),
        ({"equals": None, "ignore_case": True}, "STRASSE", "Straße", 1),
        ("equals", "cafe\u0301", "caf\u00e9", 1),
        ("equals", "0", 0, 1),
        ("equals", False, False, 1),
        ("equals", "false", False, 1),
        ("equals", 1, True, 0),
        ("equals", "x", "", 0),
        ("equals", '{"b":2,"a":1}', {"a": 1, "b": 2}, 1),
        ("equals", {"a": 1}, '{"a":1}', 1),
        ("equals", {"a": True}, {"a": 1}, 0),
        ("equals", "1.1", "1.10", 0),
        ("contains", "It is Paris.", "Paris", 1),
        ("contains", "It is 42.", 42, 1),
        ("contains", "{{ 2+2 }}", "{{ 2+2 }}", 1),
        ({"contains": "{{ expected }}!"}, "4!", "{{ 2+2 }}", 0),
        ({"contains": ["a", "b"]}, "a", None, 0.5),
        ({"contains": ["a", "b"], "negate": True}, "a", None, 0.5),
        ({"contains": ["a", "b"], "negate": True}, "c", None, 1),
        ({"contains": None, "negate": True}, "I cannot", ["as an AI", "I cannot"], 0.5),
        ({"contains": 'C:\\x "y"'}, {"a": ['C:\\x "y"']}, None, 1),
        ({"regex": r"\bword\b"}, {"a": "line\nword"}, None, 1),
        ("similar", "a" * 60_000, "b" * 60_000, None),
        ({"regex": r"^\d{3}$"}, "123", None, 1),
        ({"regex": "^a", "ignore_case": True}, "Abc", None, 1),
        ({"regex": "^{{ expected | regex_escape }}$"}, "1x5", "1.5", 0),
        ("similar", "kitten", "sitting", 4 / 7),
        ({"max_length": 4}, "cafe\u0301", None, 1),
        ({"max_length": 0}, "a", None, 0),
        ({"equals": "b", "path": "items[1]"}, '{"items": ["a", "b"]}', None, 1),
        ({"equals": False, "path": "ok"}, {"ok": False}, None, 1),
        ({"contains": "x", "path": "a", "negate": True}, "not JSON", None, 0),
        ({"contains": "x", "path": "a", "negate": True}, {}, None, 0),
        ({"number": None, "extract": "A: (.*)"}, "A: 1\nA: 18\n20 words", 18, 1),
        ({"number": None, "extract": "A: (.*)"}, "18", 18, 0),
        ({"contains": "x", "extract": "A: (.*)", "negate": True}, "nothing", None, 0),
        ({"json_schema": {"required": ["a"]}}, '{"a": 1}', None, 1),
        ({"json_schema": {"required": ["a"]}}, {"b": 1}, None, 0),
        ("json_schema", "```json\n{}\n```", None, 0),
        ("json_schema", "NaN", None, 0),
        ({"json_schema": {"type": "string"}, "path": "a"}, {"a": "text"}, None, 1),
        ({"json_schema": {"$ref": "other.json"}}, "{}", None, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_scores(spec, output, expected, right):
    assert score(spec, output, expected) == pytest.approx(right)


@pytest.mark.parametrize(
    ("output", "number"),
    [
        ("1,000", 1000),
        ("$18.", 18),
        ("18.0", 18),
        ("3 apples, then 1,234,567.5", "1234567.5"),
        ("It is -4", -4),
        ("−$4", -4),
        ("pages 3-5", 5),
        ("1,2,3", 3),
        ("about .5", 0.5),
        ("so...5", 5),
        ("1e3", 1000),
        ("–5", -5),
        ("1/2 of it", 0.5),
        ("\\boxed{1{,}000}", 1000),
        ("1,00,000", 100_000),
        ("12345678901234567891", 12345678901234567891),
    ],
)
def test_number_reads_the_last_one(output, number):
    assert score("number", output, number) == 1
    assert score("number", output, 77) == 0


def test_number_scores_0_without_one_and_allows_a_tolerance():
    assert score("number", "no idea", 0) == 0
    assert score({"number": 3.14, "tolerance": 0.01}, "3.15") == 1
    assert score({"number": 3.14, "tolerance": 0.01}, "3.151") == 0


@given(st.integers(-(10**15), 10**15))
def test_number_reads_any_integer_with_separators(number):
    assert score("number", f"The total is {number:,}.", number) == 1


SEARCH, PAY = ToolCall("search", {"q": "x", "page": 1}), ToolCall("pay", {"sum": 5})


@pytest.mark.parametrize(
    ("wanted", "match", "called", "right"),
    [
        ("search", "exact", [SEARCH], 1),
        ("search", "exact", [SEARCH, PAY], 0),
        (["pay", "search"], "exact", [SEARCH, PAY], 1),
        ([], "exact", [], 1),
        ([], "exact", [PAY], 0),
        ("search", "contains", [SEARCH, PAY], 1),
        (["pay", "pay"], "contains", [SEARCH, PAY], 0),
        (["pay", {"name": "pay", "arguments": {"sum": 5}}], "contains", [PAY, ToolCall("pay", {})], 1),
        (["search", "pay"], "ordered", [SEARCH, ToolCall("think"), PAY], 1),
        (["pay", "search"], "ordered", [SEARCH, PAY], 0),
        (["pay", "delete"], "forbidden", [SEARCH], 1),
        (["pay", "delete"], "forbidden", [SEARCH, PAY], 0),
        ({"name": "search", "arguments": {"q": "x"}}, "exact", [SEARCH], 1),
        ({"name": "search", "arguments": {"q": "y"}}, "exact", [SEARCH], 0),
        ("{{ metadata.tools }}", "exact", [SEARCH, PAY], 1),
    ],
)
def test_tools(wanted, match, called, right):
    metadata = {"tools": ["search", "pay"]}
    assert score({"tools": wanted, "match": match}, "", tools=called, metadata=metadata) == right


@pytest.mark.parametrize(
    ("returned", "right"),
    [(True, 1), (0, 0), (0.25, 0.25), (np.True_, 1), (np.float32(0.5), 0.5)]
    + [(each, None) for each in (None, "yes", 1.5, -1, float("nan"), {"pass": True}, Score(2))],
)
def test_what_a_python_check_returns(returned, right):
    assert score(lambda output, case: returned, "answer") == right


def test_a_failed_assertion_is_a_score_of_0():
    def asserts(output, case):
        assert output == "right"

    assert score(asserts, "wrong") == 0


def test_a_check_that_crashes_or_hangs_gives_no_score():
    async def hangs(output, case):
        await asyncio.sleep(60)

    assert score(lambda output, case: 1 / 0, "answer") is None
    assert score(lambda output, case: exit(1), "answer") is None
    assert score(hangs, "answer") is None


@pytest.mark.parametrize(
    ("spec", "expected", "problem"),
    [
        ("equals", None, "needs an expected answer"),
        ({"contains": "{{ expected }}"}, None, "'expected' is undefined"),
        ("contains", "", "cannot fail"),
        ({"contains": []}, None, "cannot fail"),
        ({"regex": ""}, None, "cannot fail"),
        ({"regex": "("}, None, "not a valid regular expression"),
        ({"tools": [], "match": "forbidden"}, None, "cannot fail"),
        ({"tools": {"name": "a", "argumets": {}}}, None, "Did you mean 'arguments'"),
        ("number", "1,5", "cannot compare"),
        ({"contains": "{{ metadata.city }}"}, None, "city"),
        ({"contains": "{{ expectd }}"}, None, "Did you mean 'expected'"),
        ({"contains": "{{ ''.__class__.__mro__ }}"}, None, "unsafe"),
        ({"json_schema": {"type": "objekt"}}, None, "schema is not valid"),
        ({"json_schema": {"items": {"requird": ["a"]}}}, None, "Did you mean 'required'"),
        ({"regex": "\bword"}, None, "single quotes"),
        ({"contains": "{expected}"}, None, "two braces"),
        ({"equals": "a", "path": "a.["}, None, "JMESPath"),
        ({"equals": "a", "contains": "a"}, None, "one kind"),
        ({"equals": "a", "gate": 95}, None, "gate"),
        ("contain", None, "Did you mean 'contains'"),
    ],
)
def test_a_check_that_cannot_work_is_refused(spec, expected, problem):
    with pytest.raises(InputError) as refused:
        score(spec, "answer", expected)
    assert problem in str(refused.value)
