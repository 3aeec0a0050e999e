"""Whatever text our parsers get, they give a sound result or an `InputError`.

The texts are made of each format's own marks. For a longer search, raise Hypothesis's `max_examples`.
"""

import csv
import json
import math
import re
from contextlib import suppress
from io import StringIO
from xml.etree.ElementTree import fromstring

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Environment as PlainJinja

from gatewright.checks import Score
from gatewright.checks.judge.scales import Dimensions, Labels, read_reply
from gatewright.checks.number import numbers_in
from gatewright.checks.schema_validator import SchemaValidator
from gatewright.ci.docs.page import Page, slugs
from gatewright.ci.testing.coverage import MergedCoverage
from gatewright.ci.testing.junit import read_junit
from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.core.text import as_text
from gatewright.files.editing import with_field
from gatewright.files.layout import Layout
from gatewright.files.records import Records, read_records
from gatewright.files.values import BadValueError, Numbers
from gatewright.suite.environment import Environment, names_in
from gatewright.suite.patterns import compile_path, compile_regex
from gatewright.suite.templating.template import Template
from gatewright.targets.sse import Parser

LAYOUT = Layout({"input": ["input"], "split": ["split"]}, ["input"], "", keep_others=True, bare="input")
ODD = ["\n", "\r\n", "\r", " ", "\t", "\ufeff", "\xa0", "\u2028", "\x85", "\x0c", "é", "😀", "\\", "a", "1"]


def made_of(marks, *more, most=14):
    return st.lists(st.sampled_from([*marks.split(), *more]) | st.sampled_from(ODD), max_size=most).map(
        "".join
    )


def around(*parts):
    return st.tuples(*(st.just(part) if isinstance(part, str) else part for part in parts)).map("".join)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")

    def save(name, text):
        (folder / name).write_bytes(text.encode())
        return folder / name

    return save


JSON = made_of(
    r'{ } [ ] , : " "input" "split" "a" null NaN 1e999 "\ud800" {"input":1} {"input":"a","split":null}'
)
YAML_MARKS = "{ } [ ] , ' \" | > # &a *a <<: !!str ? --- ~ input: split:"
YAML = made_of(YAML_MARKS, "- ", ": ", "\n  ", "\n- ", "\n- input: a", "\n  split: ", "\n  b: ", most=8)
FILES = st.one_of(
    st.tuples(
        st.sampled_from(["a.csv", "a.tsv"]),
        around(
            st.sampled_from(["", "input\n", "input,split\n", "input; b\n", "sep=|\ninput|b|\n"]),
            made_of(', ; | " "" "a" input split sep='),
        ),
    ),
    st.tuples(st.sampled_from(["a.json", "a.jsonl"]), around(st.sampled_from(["", '{"input": 0}\n']), JSON)),
    st.tuples(st.just("a.yaml"), around(st.sampled_from(["", "- ", "- input: ", "- &a {input: a}\n"]), YAML)),
)


@given(FILES)
def test_a_file_gives_rows_on_its_own_lines_or_an_error_with_a_place(saved, file):
    path = saved(*file)
    try:
        lines = [line for line, _, _ in read_records(path, LAYOUT).rows]
    except InputError as error:
        assert path.name in error.where
    else:
        assert lines == sorted(lines)
        assert all(1 <= line <= len(re.split("\r\n|\r|\n", file[1])) for line in lines)


@given(st.lists(st.tuples(st.integers(0, 3), made_of('" { ['))), st.sampled_from(["\n", "\r\n"]))
def test_json_lines_are_numbered_as_an_editor_shows_them(saved, rows, ending):
    lines = [each for gap, text in rows for each in [*[None] * gap, text]]
    texts = ["" if each is None else json.dumps({"input": each}, ensure_ascii=False) for each in lines]
    read = read_records(saved("a.jsonl", ending.join(texts)), LAYOUT).rows
    assert [(line, row[0]) for line, row, _ in read] == [
        (line, text) for line, text in enumerate(lines, 1) if text is not None
    ]


@given(st.lists(st.lists(made_of(', ; "'), min_size=2, max_size=2), min_size=1), st.sampled_from(",;\t"))
def test_editing_a_table_changes_one_field_and_nothing_else(saved, cells, delimiter):
    table = StringIO()
    csv.writer(table, delimiter=delimiter).writerows([["input", "b"], *cells])
    assert_edits_one_field(saved, "a.csv", table.getvalue())


@given(FILES.filter(lambda file: ".json" in file[0]))
def test_editing_json_changes_one_field_and_nothing_else(saved, file):
    assert_edits_one_field(saved, *file)


@given(around(st.sampled_from(["- input: a", "- {input: a", "- input: [", "[a", "- &a ", "- input:"]), YAML))
def test_editing_yaml_gives_a_text_for_the_caller_to_verify(saved, text):
    path = saved("a.yaml", text)
    try:
        rows = [(line, "dev") for line, _, _ in read_records(path, LAYOUT).rows]
    except InputError:
        return
    assert not rows or "dev" in with_field(path, LAYOUT, "split", rows)


def assert_edits_one_field(saved, name, text):
    path = saved(name, text)
    try:
        before = list(read_records(path, LAYOUT).rows)
    except InputError:
        return
    if before:
        edited = with_field(path, LAYOUT, "split", [(line, "dev") for line, _, _ in before])
        after = read_records(saved(name, edited), LAYOUT).rows
        assert [(*row, rest) for _, row, rest in after] == [(row[0], "dev", rest) for _, row, rest in before]


@given(made_of("data: data event: : id: \xff", "\n\n", most=30), st.integers(1, 7))
def test_a_stream_gives_the_same_events_however_it_is_cut(text, size):
    stream, whole, cut = text.encode(), Parser(), Parser()
    events = [event for at in range(0, len(stream), size) for event in cut.feed(stream[at : at + size])]
    assert (events, cut.unfinished) == (whole.feed(stream), whole.unfinished)


@given(made_of("0 9 123 , . - − + e E e999 / % $ {,} ٣ ² _ ' inf nan", "9" * 400, most=8))
def test_numbers_are_finite_or_refused(text):
    assert all(number.is_finite() for number in numbers_in(text))
    for delimiter in ",;":
        with suppress(BadValueError):
            amount = Numbers(Records("a", iter(()), str, delimiter)).amount(text, "cost", ("$",))
            assert amount is None or 0 <= amount < math.inf


VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, 2, "a", "ab", "b", "pass"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "ab", "b"]), inner),
    max_leaves=6,
)
NOISE = made_of(r'``` ```json { } " "\ud800" NaN', most=2)
VERDICTS = st.fixed_dictionaries({}, optional=dict.fromkeys(["label", "scores", "reason"], VALUES))


@given(around(NOISE, VERDICTS.map(json.dumps), NOISE))
def test_a_judge_scores_only_with_a_verdict_of_its_scale(text):
    for scale, needed in ((Labels({"pass": 1}), '"label": "pass"'), (Dimensions({"a": 1}), '"scores": {')):
        if isinstance(verdict := read_reply(text, scale, ["a"]), Score):
            assert 0 <= verdict.value <= 1 and needed in text


ATTRIBUTES = st.sampled_from(["", "1", "-1", "0.5", "nan", "1e999", "1,5", "é", "9" * 300, "a/../.."])
ELEMENTS = st.recursive(
    st.sampled_from(["", "text", "<![CDATA[<]]>"]),
    lambda inner: st.builds(
        '<{0} {1}="{2}" number="1">{3}{4}</{0}>'.format,
        st.sampled_from(["testcase", "testsuite", "failure", "error", "skipped", "source", "lines", "line"]),
        st.sampled_from(["time", "failures", "name", "message", "hits"]),
        ATTRIBUTES,
        inner,
        inner,
    ),
    max_leaves=5,
)


@given(around("<testsuite>", ELEMENTS, "</testsuite>"))
def test_a_junit_report_loses_no_failed_test(saved, text):
    cases = read_junit(saved("junit.xml", text), Redactor({}))
    assert all(0 <= case.seconds < math.inf for case in cases)
    failed = fromstring(text).findall(".//testcase[failure]")
    assert sum(case.state == "failed" for case in cases) >= len(failed)


COBERTURA = '<coverage><source>{}</source><class filename="{}"><lines><line number="1" hits="{}"/></lines>'


@given(
    around("SF:a\n", made_of("SF: DA: DA:1, DA:1,1 , - 0 / .. end_of_record"))
    | st.builds((COBERTURA + "</class></coverage>").format, ATTRIBUTES, ATTRIBUTES, ATTRIBUTES)
)
def test_coverage_counts_hits_and_reads_back_what_it_writes(saved, text):
    report = saved("coverage", text)
    first, second = MergedCoverage(report.parent), MergedCoverage(report.parent)
    try:
        first.add(report, report.parent)
    except InputError:
        return
    second.add(saved("coverage", first.lcov()), report.parent)
    assert first.total == second.total and not re.search(r"^DA:\d+,-", first.lcov(), re.MULTILINE)


@given(st.lists(made_of("- -1 A İ # _", most=3)))
def test_every_heading_gets_a_slug_of_its_own(headings):
    assert len(set(slugs(headings))) == len(headings)


@given(made_of("[ ] ( ) [a] [a]: ![ ^ < > <a <h1> href=b <![ <!-- &# ` ``` # | --- * - =", "\n\n", most=20))
def test_links_of_any_markdown_are_on_its_lines(saved, text):
    page = Page(saved("a.md", text))
    assert all(1 <= line <= len(page.lines) for line, _ in page.links())
    assert all(isinstance(anchor, str) for anchor in page.anchors)


@given(made_of("$ ${ $${ } :- UNSET_NAME ${UNSET_NAME} ${UNSET_NAME:-"))
def test_only_a_reference_changes_a_text_or_refuses_it(text):
    try:
        expanded = Environment().expand(text, "suite:1")
    except InputError as error:
        assert any(name in error.problem for name in names_in(text))
    else:
        assert expanded == text or names_in(text) or "$${" in text


@pytest.mark.filterwarnings("ignore:deprecated string literal")
@given(made_of(r"( ) (? (?P< > [ ] [: { } {2} {99999999999} * + ? | ^ \ \p{ \N{ \g< u L V1 x . ` @ & ' :"))
def test_a_pattern_or_a_path_compiles_or_is_refused(text):
    for build in (compile_regex, compile_path):
        try:
            assert build(text, "suite:1")
        except InputError as error:
            assert error.where == "suite:1"


EXPRESSIONS = st.recursive(
    st.sampled_from(["input", "input.words", "'a b'", "'%s'", "'{}'", "2", "0", "[1, 2]", "range(3)|list"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                *(f"({{}} {operator} {{}})" for operator in ("+", "*", "%", "~", "in", "or")),
                *(f"({{}}|{name}({{}}))" for name in ("join", "center", "indent", "format", "wordwrap")),
                *(f"({{}}).{name}({{}})" for name in ("join", "format", "split", "zfill", "expandtabs")),
                *(
                    "({}|replace('a', {}))",
                    "({}|batch({})|list)",
                    "({}|map('upper')|join({}))",
                    "[{}, {}][1:]",
                ),
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=4,
)


@given(EXPRESSIONS)
def test_limits_change_nothing_that_a_small_template_makes(expression):
    source = "{% for each in [1, 2] %}{{ loop.index }}. {{ " + expression + " }}{% endfor %}"
    values = {"input": {"words": ["a", "b"]}}
    try:
        plain = PlainJinja(finalize=as_text, optimized=False).from_string(source).render(values)
    except Exception:
        with pytest.raises(InputError):
            Template(source, "suite:1", ["input"]).text(values)
    else:
        assert Template(source, "suite:1", ["input"]).text(values) == plain


SCHEMAS = st.recursive(
    st.sampled_from([False, {"pattern": "^a"}, {"uniqueItems": True}, {"type": "integer"}]),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "properties": st.fixed_dictionaries({"b": inner}),
            "patternProperties": st.fixed_dictionaries({"^a$": inner}),
            "additionalProperties": inner,
            "items": inner,
        },
    ),
    max_leaves=4,
)


@given(SCHEMAS, VALUES)
def test_the_bounded_validator_agrees_with_jsonschema(schema, value):
    error = SchemaValidator({"allOf": [schema]}, "suite:1").best_error(value)
    assert (error is None) == jsonschema.Draft202012Validator(schema).is_valid(value)
