"""Invalid suites end before any call, with a place and a remedy; valid ones mean what was typed."""

import json

import jsonschema
import pytest

from gatewright.experiment.authoring.schemas import result_schema, suite_schema
from tests.support.project import echo_cases

SUITE = """\
dataset: cases.jsonl
candidate:
  model: openai/gpt-5.4-mini
  base_url: ${URL}
"""


@pytest.fixture
def server(serve, monkeypatch):
    server = serve()
    monkeypatch.setenv("URL", f"{server.url}/v1")
    return server


@pytest.mark.parametrize(
    ("rest", "said"),
    [
        ("cheks: [equals]", ["gatewright.yaml:5", "'cheks'", "Did you mean 'checks'"]),
        ("checks: [equals]\nchecks: [contains]", ["gatewright.yaml:6", "checks"]),
        ("", ["no check applies"]),
        ("checks: []", ["no check applies"]),
        ("checks:\n  - equals\n  - {contains: a, wieght: 2}", ["gatewright.yaml:7", "Did you mean 'weight'"]),
        (
            "checks:\n  - equals\n  - {contains: a, where: {x: y}}",
            ["gatewright.yaml:7", "applies to no case"],
        ),
        ("checks: [{equals: a, weight: 0}]", ["weight 0"]),
        ("checks: [{equals: a, name: x}, {contains: a, name: x}]", ["two checks are named 'x'"]),
        ("checks: [{python: nowhere.py:f}]", ["there is no file nowhere.py"]),
        ("  temprature: 0\nchecks: [equals]", ["gatewright.yaml:5", "unknown key 'temprature'"]),
        ("  prompt: '{{ expected }}'\nchecks: [equals]", ["gatewright.yaml:5", "cannot use `expected`"]),
        ("  system: '{{ metadata.a }}'\nchecks: [equals]", ["cannot use `metadata`"]),
        ("  prompt: '{{ input.city }}'\nchecks: [equals]", ["cases.jsonl:1", "case 'c0'", "city"]),
        ("  prompt: '{{ input'\nchecks: [equals]", ["gatewright.yaml:5", "template is not valid"]),
        ("  system: ${NOT_SET}\nchecks: [equals]", ["gatewright.yaml:5", "NOT_SET is not set"]),
        ("  files: [prompts/*]\nchecks: [equals]", ["no file matches"]),
        ("  python: app.py:f\nchecks: [equals]", ["one kind"]),
        ("baseline:\nchecks: [equals]", ["gatewright.yaml:5", "kind: value"]),
        ("baseline: {recoded: a.jsonl}\nchecks: [equals]", ["Did you mean 'recorded'"]),
        ("baseline: {run: last}\nchecks: [equals]", ["there are no runs"]),
        ("checks: [equals]\nrepeats: 0", ["gatewright.yaml:6", "`repeats` cannot be 0"]),
        ("checks: [equals]\ntimeout: soon", ["gatewright.yaml:6", "`timeout` cannot be 'soon'"]),
        ("checks: [equals]\ngates: {completoin: 0.9}", ["Did you mean 'completion'"]),
        ("checks: [equals]\ngates: {completion: 95}", ["write 95% as 0.95"]),
        ("checks: [equals]\ngates: {latency_ms.p95: 800}", ["takes a maximum"]),
        ("checks: [equals]\ngates: {latency_ms.p95: {mx: 800}}", ["Did you mean 'max'"]),
        ("checks: [equals]\npolicy: {gaol: no_worse}", ["gatewright.yaml:6", "Did you mean 'goal'"]),
        ("checks: [equals]\npolicy: {promote_gain: 5}", ["promote_gain must be between 0 and 1"]),
        ("checks: [equals]\nredact: ['a*']", ["matches everywhere"]),
    ],
)
def test_an_invalid_suite_spends_nothing(project, server, rest, said):
    project.suite().write("gatewright.yaml", SUITE + rest)
    ran = project.run()
    assert (ran.code, ran.result["status"], server.seen) == (2, "INVALID", [])
    assert [part for part in said if part not in ran.reason] == [], ran.reason


def test_one_case_without_expected_is_named(project, server):
    ran = project.suite([*echo_cases(2), {"id": "bare", "input": "x"}], candidate=server.model()).run()
    assert ran.code == 2
    assert ran.reason.startswith("cases.jsonl:3: case 'bare'")


def test_an_invalid_run_replaces_an_earlier_result(project, server):
    first = project.suite(candidate=server.model()).run()
    assert first.code == 0
    second = project.suite(candidate=server.model(), cheks=[]).run(out=first.out)
    assert (second.result["status"], second.result["verdict"], second.trials) == ("INVALID", None, [])


def test_yaml_scalars_compare_as_typed(project, server):
    typed = ["no", "007", "12:30", "2031-02-03", "1.10", "0", "false"]
    cases = "".join(f"  - {{input: '{text}', expected: {text}}}\n" for text in typed)
    own = "  - {input: '2.50', checks: [{contains: 2.50}], expected: '2.50'}\n"
    project.write("gatewright.yaml", SUITE.replace(" cases.jsonl\n", f"\n{cases}{own}") + "checks: [equals]")
    ran = project.run()
    assert (ran.code, ran.result["arms"]["candidate"]["accepted"]) == (0, 8)


def test_a_checks_own_argument_compares_as_typed(project, server):
    project.suite([{"input": "1.1"}]).write("gatewright.yaml", SUITE + "checks: [{contains: 1.10}]")
    assert project.run().trial["scores"] == {"contains": 0}


def test_data_is_never_a_template(project, server, monkeypatch):
    text = 'use {# or {{ 2+2 }} or ${HOME}\n"quoted"'
    monkeypatch.setenv("TONE", "{{ 7*7 }}")
    candidate = server.model(prompt="Q: {{ input }}", system="${TONE} $${LITERAL} ${UNSET:-plain}")
    project.suite(dataset=[{"input": text, "expected": "x"}], candidate=candidate).run()
    sent = [message["content"] for message in server.seen[0].json["messages"]]
    assert sent == ["{{ 7*7 }} ${LITERAL} plain", f"Q: {text}"]


def test_expected_never_reaches_a_model(project, server):
    case = {"input": {"q": "hello"}, "expected": "EXPECTED", "metadata": {"hint": "METADATA"}}
    project.suite([case], candidate=server.model()).run()
    assert server.seen[0].json["messages"] == [{"role": "user", "content": '{"q": "hello"}'}]
    assert b"EXPECTED" not in server.seen[0].body
    assert b"METADATA" not in server.seen[0].body


def test_zero_is_a_value(project, server):
    checks = [{"equals": "never", "threshold": 0}]
    assert project.suite(candidate=server.model(), checks=checks).run().trial["accepted"]


def test_weights_gates_filters_and_a_cases_own_checks(project, server):
    cases = [
        {"id": "a", "input": "ab", "metadata": {"lang": "en"}},
        {"id": "b", "input": "ab", "checks": [{"contains": "z"}]},
    ]
    checks = [
        {"contains": "a", "weight": 3},
        {"equals": "x", "where": {"lang": ["EN", "de"]}},
        {"max_length": 1, "gate": 0.5},
    ]
    ran = project.suite(cases, candidate=server.model(), checks=checks).run()
    assert [(trial["scores"], trial["quality"]) for trial in ran.trials] == [
        ({"contains": 1, "equals": 0, "max_length": 0}, 0.75),
        ({"contains": 1, "max_length": 0, "contains_2": 0}, 0.75),
    ]
    assert (ran.gate("max_length")["threshold"], ran.gate("max_length")["passed"]) == (0.5, False)


def test_the_test_split_is_held_out(project, server):
    cases = [{"input": split, "expected": split, "split": split} for split in ("train", "dev", "test")]
    ran = project.suite(cases, candidate=server.model()).run()
    assert sorted(seen.prompt for seen in server.seen) == ["dev", "train"]
    assert ran.result["dataset"]["cases"] == 2
    assert project.suite(cases[2:], candidate=server.model()).run().code == 2


def test_the_schemas_accept_what_is_valid_and_refuse_a_typo(project, server):
    project.suite(60, baseline=server.model(), candidate=server.model(price=0), concurrency="${N:-4}")
    suite = json.loads((project.folder / "gatewright.yaml").read_text())
    jsonschema.validate(suite, suite_schema())
    jsonschema.validate(project.run().result, result_schema())
    for typo in ({"cheks": []}, {"checks": [{"contain": "a"}]}, {"candidate": {"model": "a/b", "promt": ""}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(suite | typo, suite_schema())


def test_a_variable_in_params_is_sent_as_the_number_it_spells(project, server):
    project.suite(candidate=server.model(params={"temperature": "${UNSET:-0.2}", "stop": "0.2"})).run()
    assert (server.seen[0].json["temperature"], server.seen[0].json["stop"]) == (0.2, "0.2")
