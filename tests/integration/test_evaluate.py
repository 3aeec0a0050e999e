import asyncio
import json
import pickle
import subprocess
import sys

import pytest

import gatewright
from gatewright import Case, evaluate, evaluate_async
from tests.support.project import echo_cases

pytestmark = pytest.mark.usefixtures("project")


def echo(text):
    return text


def test_plain_functions_reach_a_verdict(project):
    def short(output, case):
        return len(output) <= len(case.input)

    result = evaluate(echo_cases(60), echo, baseline=lambda text: text.strip("123"), checks=["equals", short])
    assert (result.verdict, result.exit_code, result.arms["candidate"].accepted) == ("PROMOTE", 0, 60)
    assert list(result.arms["candidate"].checks) == ["equals", "short"]
    assert (
        json.loads((project.folder / result.artifacts / "result.json").read_text())["run_id"] == result.run_id
    )
    result.raise_for_verdict()


def test_a_regression_raises():
    result = evaluate(echo_cases(60), str.upper, baseline=echo, checks=["equals"])
    with pytest.raises(gatewright.RegressionError, match="REJECT") as raised:
        result.raise_for_verdict()
    assert pickle.loads(pickle.dumps(raised.value)).result == result


def test_too_little_evidence_raises_too():
    result = evaluate([Case(input="a")], echo, checks=[lambda output, case: None])
    with pytest.raises(gatewright.RegressionError, match="INSUFFICIENT"):
        result.raise_for_verdict()


@pytest.mark.parametrize("arguments", [{"checks": []}, {"checks": ["equals"], "repeets": 2}])
def test_an_invalid_call_raises_before_any_trial(arguments):
    calls = []
    with pytest.raises(gatewright.InputError):
        evaluate(echo_cases(1), calls.append, **arguments)
    assert calls == []


def test_a_function_gets_the_input_alone():
    calls = []
    case = Case(input={"q": "a"}, expected="secret", metadata={"hint": "secret"})
    evaluate([case], lambda *arguments, **named: calls.append((arguments, named)), checks=["equals"])
    assert calls == [(({"q": "a"},), {})]


def test_a_dataset_file_and_a_model_work_as_in_a_suite(project, serve):
    result = evaluate(
        project.jsonl("cases.jsonl", echo_cases(3)), serve().model(), checks=["equals"], repeats=2
    )
    assert (result.outcome, result.arms["candidate"].scored) == ("PASS", 6)


def test_closures_over_different_values_are_different_targets():
    def with_suffix(suffix):
        return lambda text: text + suffix

    arms = evaluate(echo_cases(1), with_suffix(""), baseline=with_suffix("!"), checks=["equals"]).arms
    assert arms["baseline"].digest != arms["candidate"].digest


def test_evaluate_works_inside_a_running_loop():
    async def answer(text):
        return text

    async def notebook():
        return evaluate(echo_cases(3), answer, checks=["equals"])

    assert asyncio.run(notebook()).outcome == "PASS"


def test_evaluate_async_runs_the_app_on_the_callers_loop():
    async def test():
        loop = asyncio.get_running_loop()

        async def answer(text):
            return text if asyncio.get_running_loop() is loop else "another loop"

        return await evaluate_async(echo_cases(3), answer, checks=["equals"])

    assert asyncio.run(test()).outcome == "PASS"


def test_cancelling_evaluate_async_keeps_finished_trials(project):
    async def test():
        answered = []

        async def answer(text):
            if len(answered) == 5:
                task.cancel()
                await asyncio.sleep(60)
            answered.append(text)
            return text

        task = asyncio.create_task(evaluate_async(echo_cases(20), answer, checks=["equals"], concurrency=1))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(test())
    stored = project.cli("report")
    assert (stored.result["status"], len(stored.trials)) == ("INTERRUPTED", 5)


def test_importing_gatewright_loads_no_other_package():
    script = """
import sys
before = set(sys.modules)
from gatewright import Answer, Case, ExternalError
print({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "{'gatewright'}"
