"""What an import writes, names and refuses. The system test has its agreement with promptfoo."""

import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.errors import InputError
from gatewright.files.yaml import load_yaml
from gatewright.promptfoo import node
from gatewright.promptfoo.importing import import_config
from gatewright.promptfoo.importing.writing import write_suite
from tests.support.parts import require
from tests.support.promptfoo import PROGRAM
from tests.support.server import rejection

KEY = "sk-typed-0123456789"
HI = {"vars": {"say": "hi"}, "assert": [{"type": "contains", "value": "hi"}]}


def imported(project, **config):
    defaults = {"prompts": ["{{ say }}"], "providers": ["echo"], "tests": [HI]}
    file = project.write("config.yaml", json.dumps(defaults | config, indent=1))
    return import_config(file, project.folder, force=True)


def written(project):
    return [load_yaml(project.folder / name).data for name in ("gatewright.yaml", "cases.yaml")]


def asserting(*values, kind="javascript"):
    return [
        {"description": f"c{number}", "vars": {"say": "hi"}, "assert": [{"type": kind, "value": value}]}
        for number, value in enumerate(values)
    ]


def accepted(ran):
    return [trial["accepted"] for trial in sorted(ran.trials, key=lambda trial: trial["case_id"])]


@pytest.fixture
def with_node(monkeypatch):
    monkeypatch.setenv("PATH", str(PROGRAM.parent), prepend=os.pathsep)
    require(shutil.which("node"), "Node is not installed")
    monkeypatch.setattr(node.NODE, "_process", None)


def test_a_plain_config_becomes_a_plain_suite_and_hides_the_expected_answer(project):
    test = {
        "vars": {"say": "hi", "expected": "hello"},
        "assert": [{"type": "contains", "value": "{{expected}}"}],
    }
    prompts = ["Give the expected reply to {{say}}", "Greet: {{say}}"]

    imported(project, prompts=prompts, providers=["openai:gpt-5.4-mini"], tests=[test])

    suite, (case,) = written(project)
    assert suite["baseline"]["model"] == "openai/gpt-5.4-mini"
    assert suite["candidate"]["prompt"] == "Greet: {{ input.say }}"
    assert suite["checks"] == [{"contains": "{{ metadata.vars.expected }}"}]
    assert case["input"] == {"say": "hi"}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"tests": [HI | {"assert": [*HI["assert"], {"type": "bleu", "value": "x"}]}]}, "`bleu`"),
        ({"tests": [HI | {"asserts": []}]}, "did you mean `assert`"),
        ({"tests": [HI, "file://make.py:tests"]}, "make.py"),
        ({"tests": [HI | {"options": {"runSerially": True}}]}, "`runSerially`"),
        ({"tests": [HI, {"vars": {"say": "{{ env.HOME }}"}}]}, "reads the environment"),
        ({"tests": asserting("context.logProbs.length")}, "context.logProbs"),
        ({"providers": ["echo", "cohere:command"]}, "cohere:command"),
        ({"prompts": ["{{ say }}", "{{ say | wordcount }}"]}, "`wordcount`"),
        ({"prompts": ["{{ say }}", "{{ say.toUpperCase() }}"]}, "`call`"),
        ({"extensions": ["file://hooks.js:all"]}, "`extensions`"),
        ({"env": {"REGION": "eu"}}, "env.REGION"),
    ],
)
def test_a_loss_is_named_with_its_place_and_stops_the_suite(project, change, named):
    (loss,) = imported(project, **change).losses

    assert named in loss.what
    assert loss.where.startswith("config.yaml:")
    ran = project.run()
    assert ran.code == 2
    assert named in ran.reason


def test_the_command_exits_1_on_a_loss_and_replaces_nothing_unasked(project):
    imported(project, redteam={})
    command = ("import", "promptfoo", "config.yaml", "--out", "suite")

    first, second = project.cli(*command, out=False), project.cli(*command, out=False)

    assert (first.code, second.code) == (1, 2)
    assert "`redteam`" in first.printed
    assert "--force" in second.printed


def test_a_sheet_may_have_blank_rows_and_an_empty_last_column(project):
    project.write("tests.csv", "\ufeffsay,__expected,\r\nhi,contains: h,\r\n,,\r\n \r\n")

    imported(project, tests="file://tests.csv")

    suite, (case,) = written(project)
    assert (case["input"], suite["checks"]) == ({"say": "hi"}, [{"contains": "h"}])
    assert "metadata" not in case


def test_typed_keys_are_not_copied(project):
    project.write("p.py", "def call_api(prompt, options, context): ...")
    http = {
        "url": f"http://me:{KEY}@localhost/chat?api_key={KEY}",
        "headers": {"Authorization": f"Bearer {KEY}", "x-api-key": KEY},
        "body": json.dumps({"token": KEY, "q": "{{prompt}}"}),
    }
    model = {"id": "openai:gpt-4o", "config": {"apiKey": KEY}}
    script = {"id": "file://p.py", "config": {"accessToken": KEY}}

    result = imported(
        project,
        providers=[model, {"id": "http", "config": http}, script, f"exec:app --api-key {KEY}"],
        env={"OPENAI_API_KEY": KEY},
        defaultTest={"assert": [{"type": "llm-rubric", "value": "Kind", "provider": model}]},
    )

    assert KEY not in json.dumps(written(project)) + str(result)
    assert written(project)[0]["candidates"]["http"]["promptfoo"]["headers"]["x-api-key"] == "${X_API_KEY}"
    assert not result.losses


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"tests": ["file://absent.csv"]}, "no file absent.csv"),
        ({"tests": [{"$ref": "#/tests/0"}]}, "leads back"),
        ({"tests": [{"$ref": "#/nowhere"}]}, "finds nothing"),
        ({"tests": "file://config.yaml", "providers": []}, "no providers"),
        ({"tests": [7]}, "key: value"),
        ({"tests": [HI | {"threshold": "high"}]}, "expected a number"),
        ({"tests": [{"vars": {name: list("abcdefghij") for name in "abcdef"}}]}, "over 100,000"),
    ],
)
def test_a_broken_config_is_refused_and_nothing_is_written(project, change, problem):
    with pytest.raises(InputError, match=problem):
        imported(project, **change)
    assert not (project.folder / "gatewright.yaml").exists()


def test_importing_and_the_static_lane_run_no_code_and_need_no_node(project, monkeypatch):
    project.write("p.py", "open('ran', 'w')\ndef call_api(prompt, options, context): ...")
    project.write("p.cjs", "require('fs').writeFileSync('ran', '')")
    imported(project, prompts=["file://p.cjs"], providers=["file://p.py"], tests=asserting("file://p.cjs"))
    monkeypatch.setenv("PATH", "")

    assert project.run(lane="static").code == 0
    assert not (project.folder / "ran").exists()
    assert "Node is not installed" in project.run().reason


def test_one_node_process_serves_every_case(project, with_node):
    project.write("pid.mjs", "export default () => ({pass: true, score: 1, reason: `${process.pid}`});")
    inline = """console.log('x'.repeat(1e5)); console.error('y');
        return {pass: true, score: 1, reason: `${process.pid}`}"""
    imported(project, tests=asserting(*["file://pid.mjs", inline] * 10))

    ran = project.run()

    assert accepted(ran) == [True] * 20
    assert len({trial["notes"]["javascript"] for trial in ran.trials}) == 1


@pytest.mark.parametrize(
    "fault", ["process.exit(3)", "(() => { for (;;); })()", "not (valid", "new Promise(() => {})"]
)
def test_code_that_gives_no_verdict_is_missing_evidence_for_its_case_alone(project, with_node, fault):
    slow = "new Promise((done) => setTimeout(done, 100, true))"
    imported(project, tests=asserting(slow, fault, slow, "false"), evaluateOptions={"timeoutMs": 5000})

    assert accepted(project.run()) == [True, None, True, False]


def test_a_grader_is_retried_and_its_cost_is_counted(project, serve):
    server = serve(
        lambda seen: '{"pass": true}' if seen.number else rejection(429, headers={"retry-after": "0"})
    )
    grader = {"id": "openai:gpt-5.4-mini", "config": {"apiBaseUrl": f"{server.url}/v1"}}
    tests = asserting("Is kind", kind="llm-rubric")
    imported(project, tests=tests, defaultTest={"threshold": 1, "options": {"provider": grader}})

    ran = project.run()

    assert accepted(ran) == [True]
    assert ran.result["spent_usd"] > 0


TEXTS = st.text() | st.text(" \n\t:#-'\"{[,?&*!|>a1.eN")
VALUES = st.recursive(
    TEXTS | st.integers(-9, 9) | st.booleans() | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab :#1", max_size=4), inner, max_size=3)
    ),
)


@given(VALUES)
def test_any_value_reads_back_as_it_was_written(tmp_path_factory, value):
    folder = tmp_path_factory.mktemp("suite")

    write_suite(folder, {"dataset": "cases.yaml"}, [{"input": {"say": value}}], force=False)

    assert load_yaml(folder / "cases.yaml").data == [{"input": {"say": value}}]
