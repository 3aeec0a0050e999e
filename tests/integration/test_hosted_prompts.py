import pickle
from dataclasses import replace

import pytest

from gatewright.hosted.prompts import ManagedPrompt
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets import Host, build_target


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def suite(project, server):
    def write(input="q", **prompt):
        cases = [{"id": "c", "input": input, "expected": "x", "topic": "hidden"}]
        return project.suite(cases, candidate=server.model(prompt={"langfuse": "team/ask"} | prompt))

    return write


@pytest.mark.parametrize(
    ("text", "input", "sent"),
    [
        ("{{a}} and {{ b }}", {"a": "{{b}}", "b": [1, "é"]}, '{{b}} and [1, "é"]'),
        ("Q: {{question}}", r"\1 why?", r"Q: \1 why?"),
        ("{{input}}", {"a": 1}, '{"a": 1}'),
        ("{{input}}{{none}}", {"input": "own", "none": None}, "own"),
        ('{% if %} {{ 7*7 }} {{"a": 1}} ${HOME} {{{x}}}', "q", '{% if %} {{ 7*7 }} {{"a": 1}} ${HOME} {q}'),
    ],
)
def test_variables_are_plain_substitution(text, input, sent):
    assert ManagedPrompt("p", 1, text, "").render(input) == sent


@pytest.mark.parametrize(("which", "version"), [({}, 1), ({"label": "staging"}, 2), ({"version": 3}, 3)])
def test_the_version_that_was_sent_is_in_the_manifest(langfuse, suite, server, which, version):
    for number, labels in enumerate([["production"], ["staging"], []], 1):
        langfuse.add_prompt("team/ask", f"v{number} {{{{question}}}}", labels)
    arm = suite(**which).run().manifest["arms"]["candidate"]
    assert (arm["prompt"], server.seen[0].prompt) == (
        {"name": "team/ask", "version": version},
        f"v{version} q",
    )


def test_a_chat_prompt_takes_messages_for_its_placeholders(langfuse, suite, server):
    system = {"type": "chatmessage", "role": "system", "content": "Be {{tone}}."}
    langfuse.add_prompt("team/ask", [system, {"type": "placeholder", "name": "past"}], ["production"])
    past = [{"role": "user", "content": "{{tone}}"}]
    suite({"tone": "brief", "past": past}).run()
    assert server.seen[0].json["messages"] == [{"role": "system", "content": "Be brief."}, *past]
    assert "needs chat messages for 'past'" in suite({"tone": "brief", "past": "hi"}).run().reason


def test_a_label_is_resolved_once_for_all_arms_and_cases(langfuse, project, server):
    langfuse.before_request = lambda seen: langfuse.add_prompt(
        "ask", f"v{seen.number} {{{{x}}}}", ["production"]
    )
    arm = server.model(prompt={"langfuse": "ask"})
    project.suite(3, baseline=arm, candidate=arm | {"system": "Be brief."}).run()
    assert ([seen.prompt[:2] for seen in server.seen], len(langfuse.seen)) == (["v0"] * 6, 1)


def test_a_worker_builds_the_same_target_without_asking(langfuse, server, tmp_path):
    langfuse.add_prompt("ask", "{{x}}", ["production"])
    section = Section.of(server.model(prompt={"langfuse": "ask"}), "suite", tmp_path)
    here = build_target(section, Host(Environment(), earlier_run=None))
    sent = replace(section, raw=pickle.loads(pickle.dumps(here.section.raw)))
    there = build_target(sent, Host(Environment(), earlier_run=None))
    assert (there.manifest, len(langfuse.seen)) == (here.manifest, 1)


def test_a_moved_label_is_another_target_and_its_old_version_the_same(langfuse, suite, server):
    langfuse.add_prompt("team/ask", "{{x}}", ["production"])
    run_id = suite().run().result["run_id"]
    langfuse.add_prompt("team/ask", "{{x}}", ["production"])
    assert "the targets changed" in suite().run(resume=run_id).reason
    assert (suite(version=1).run(resume=run_id).result["rerun_of"], len(server.seen)) == (run_id, 1)


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ({}, "version 1 of the prompt 'team/ask' needs 'expected', which the input lacks"),
        ({"label": "stagin"}, "no prompt 'team/ask' with the label 'stagin'"),
        ({"version": 2}, "with the version 2"),
        ({"version": 1, "label": "production"}, "not both"),
        ({"lable": "x"}, "Did you mean 'label'"),
    ],
)
def test_a_mistake_is_exit_2_before_any_call(langfuse, suite, server, prompt, said):
    langfuse.add_prompt("team/ask", "{{q}} {{expected}} {{topic}}", ["production"])
    ran = suite({"q": "q"}, **prompt).run()
    assert (ran.code, server.seen) == (2, [])
    assert said in ran.reason


def test_the_static_lane_needs_no_keys_and_says_what_it_skipped(langfuse, suite, monkeypatch):
    assert "no prompt" in suite().run(lane="static").reason
    monkeypatch.delenv("LANGFUSE_SECRET_KEY")
    ran = suite().run(lane="static")
    assert (ran.code, len(langfuse.seen)) == (0, 1)
    assert "its prompt was not read" in ran.result["notes"][0]
    assert suite().run().code == 2
