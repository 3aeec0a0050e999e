import pytest

from tests.support.project import echo_cases


def run_app(project, source, cases=1, **settings):
    project.write("app.py", source)
    return project.suite(cases, candidate={"python": "app.py:answer"}, **settings).run()


@pytest.mark.parametrize(
    "source",
    [
        "def answer(text): return text",
        "async def answer(text): return text",
        "answer = lambda text, loud=False: text",
        "import functools\nanswer = functools.partial(str.format, '{}')",
        "class App:\n    def __call__(self, text): return text\nanswer = App()",
        "class App:\n    async def __call__(self, text): return text\nanswer = App()",
        "import asyncio\ndef answer(text): return asyncio.run(asyncio.sleep(0, text))",
        "def answer(text): return f'<think>hm</think>\\n{text}'",
    ],
)
def test_any_callable_is_a_target(project, source):
    assert run_app(project, source).trial["accepted"]


def test_an_answer_carries_context_tools_and_usage(project):
    source = """
        from gatewright import Answer
        def answer(text):
            usage = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5}
            return Answer({"a": (1, 2)}, context="doc", tools=["search"], usage=usage, cost_usd=0.5)
    """
    trial = run_app(project, source, checks=[{"tools": "search"}]).trial
    assert (trial["output"], trial["context"], trial["tools"]) == ({"a": [1, 2]}, ["doc"], ["search"])
    assert (trial["usage"]["input_tokens"], trial["cost_usd"], trial["accepted"]) == (3, 0.5, True)


@pytest.mark.parametrize(
    ("body", "status", "category"),
    [
        ("raise KeyError('x')", "error", "app_error"),
        ("raise SystemExit(0)", "error", "app_error"),
        ("raise KeyboardInterrupt", "error", "app_error"),
        ("raise StopIteration", "error", "app_error"),
        ("raise TimeoutError", "error", "app_error"),
        ("return object()", "error", "app_error"),
        ("return None", "no_answer", "no_answer"),
        ("return ' '", "no_answer", "no_answer"),
    ],
)
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_an_apps_own_fault_scores_0_and_skips_the_checks(project, kind, body, status, category):
    ran = run_app(project, f"{kind} answer(text): {body}", checks=[{"contains": "x", "negate": True}])
    assert (ran.trial["status"], ran.trial["error_category"]) == (status, category)
    assert (ran.trial["scores"], len(ran.trial["attempts"]), ran.code) == ({"contains": 0}, 1, 1)


@pytest.mark.parametrize(
    ("status", "category"), [(429, "rate_limited"), (503, "unavailable"), (401, "auth"), (400, "app_error")]
)
def test_a_providers_fault_is_found_in_the_cause_chain(project, serve, status, category):
    from tests.support.server import rejection

    source = f"""
        from urllib.request import urlopen
        def answer(text):
            try:
                urlopen("{serve(lambda seen: rejection(status)).url}")
            except OSError as error:
                raise RuntimeError("the model failed") from error
    """
    ran = run_app(project, source, retries=0)
    assert ran.trial["error_category"] == category
    assert (ran.trial["scores"], ran.code) == (({"equals": 0}, 1) if status == 400 else ({"equals": None}, 3))


def test_a_refused_connection_and_external_error_are_missing_evidence(project, closed_url):
    source = f"""
        import gatewright, urllib.request
        def answer(text):
            if text == "q0":
                urllib.request.urlopen("{closed_url}")
            raise gatewright.ExternalError("the index is down")
    """
    ran = run_app(project, source, cases=2, retries=1)
    assert [(trial["external"], len(trial["attempts"])) for trial in ran.trials] == [(True, 2), (True, 2)]
    assert (ran.code, ran.result["status"]) == (3, "BLOCKED_EXTERNAL")


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def answer(text, expected): ...", "cannot be called as answer(input)"),
        ("def answer(text, metadata=None): ...", "asks for `metadata`"),
        ("def answr(text): ...", "Did you mean 'answr'"),
        ("answer = 1", "cannot be called"),
        ("import not_installed", "No module named 'not_installed' (app.py:1)"),
        ("def answer(:", "SyntaxError"),
        ("raise SystemExit(0)", "importing app.py failed"),
    ],
)
def test_a_function_that_cannot_be_a_target_is_refused(project, source, said):
    ran = run_app(project, source)
    assert ran.code == 2
    assert said in ran.reason


def test_an_app_cannot_change_the_input_of_later_trials(project):
    cases = [{"input": [{"role": "user", "content": "hi"}], "expected": 2}]
    ran = run_app(project, "def answer(chat):\n    chat.append({})\n    return len(chat)", cases, repeats=3)
    assert [trial["output"] for trial in ran.trials] == [2, 2, 2]


@pytest.mark.parametrize(
    "imports", ["import prompts", "from lib import prompts", "import lib.prompts as prompts"]
)
@pytest.mark.parametrize("lazy", [False, True])
def test_two_versions_with_the_same_module_names_stay_apart(project, imports, lazy):
    for version in ("old", "new"):
        for module in ("prompts.py", "lib/prompts.py"):
            project.write(f"{version}/{module}", f"TEXT = '{version}'")
        top, inner = ("", imports) if lazy else (imports, "")
        project.write(f"{version}/app.py", f"{top}\ndef answer(text):\n    {inner}\n    return prompts.TEXT")
    arms = {"baseline": {"python": "old/app.py:answer"}, "candidate": {"python": "new/app.py:answer"}}
    ran = project.suite(echo_cases(1), **arms).cli("run")
    assert [trial["output"] for trial in ran.trials] == ["old", "new"]


def test_a_file_in_a_package_can_import_relatively(project):
    project.write("src/shop/__init__.py", "")
    project.write("src/shop/text.py", "def echo(text): return text")
    project.write("src/shop/app.py", "from .text import echo as answer")
    ran = project.suite(candidate={"python": "src/shop/app.py:answer"}).cli("run")
    assert ran.code == 0
    assert "src/shop/text.py" in ran.manifest["arms"]["candidate"]["contents"]


@pytest.mark.parametrize(
    ("kind", "hang"),
    [
        ("def", "time.sleep(600)"),
        ("def", "ThreadPoolExecutor().submit(time.sleep, 600).result()"),
        ("async def", "await asyncio.sleep(600)"),
        ("async def", "time.sleep(600)"),
    ],
)
def test_one_hung_case_ends_neither_the_others_nor_the_process(project, kind, hang):
    source = f"""
        import asyncio, time
        from concurrent.futures import ThreadPoolExecutor
        {kind} answer(text):
            if text == "q3":
                {hang}
            return text
    """
    project.write("app.py", source)
    ran = project.suite(30, candidate={"python": "app.py:answer"}, timeout=1).cli("run")
    assert {trial["case_id"]: trial["status"] for trial in ran.trials if not trial["accepted"]} == {
        "c3": "timeout"
    }
    assert ran.code == 1


@pytest.mark.parametrize("lazy", [False, True])
def test_two_versions_that_would_share_a_module_give_no_verdict(project, lazy):
    imports = "sys.path.insert(0, os.path.dirname(__file__) + '/src'); import bot"
    for version in ("old", "new"):
        project.write(f"{version}/src/bot.py", f"TEXT = '{version}'")
        top, inner = ("", imports) if lazy else (imports, "")
        project.write(
            f"{version}/app.py", f"import os, sys\n{top}\ndef answer(_):\n    {inner}\n    return bot.TEXT"
        )
    arms = {"baseline": {"python": "old/app.py:answer"}, "candidate": {"python": "new/app.py:answer"}}
    ran = project.suite(**arms, checks=[{"max_length": 9}]).cli("run")
    assert (ran.code, "was never imported" in ran.printed) == (3 if lazy else 2, True)
    assert project.cli("run", "--resume", "last").code == 2


def test_a_baseline_that_blocks_the_loop_does_not_fail_the_candidate(project):
    source = """
        import asyncio, time
        async def old(text):
            time.sleep(0.7 if text in ("q1", "q5", "q9") else 0)
            return text
        async def new(text):
            await asyncio.sleep(0.02)
            return text
    """
    project.write("app.py", source)
    arms = {"baseline": {"python": "app.py:old"}, "candidate": {"python": "app.py:new"}}
    assert project.suite(40, **arms, timeout=0.5).run().result["arms"]["candidate"]["completed"] == 40


def test_an_app_cannot_end_the_process(project):
    project.write("app.py", "import os\ndef answer(text): os._exit(0)")
    assert project.suite(candidate={"python": "app.py:answer"}).cli("run").code == 1


def test_deeply_nested_context_fails_one_trial(project):
    source = """
        import json, gatewright
        def answer(text): return gatewright.Answer(text, context=[json.loads("[" * 200 + "]" * 200)])
    """
    assert "nested" in run_app(project, source).trial["error"]


def test_an_exit_in_an_apps_own_task_fails_one_trial(project):
    source = """
        import asyncio, sys
        async def leave(): sys.exit(1)
        async def answer(text):
            return await asyncio.create_task(leave()) if text == "q3" else text
    """
    assert run_app(project, source, cases=10).result["arms"]["candidate"]["accepted"] == 9
