"""An imported suite as the gate of a repository whose owner goes on editing the same files."""

import pytest

from gatewright.ci.suite_files import files_read_by
from tests.integration.test_promptfoo_import import HI, imported
from tests.support.repository import git


def commit(project):
    for command in (["init"], ["add", "."], ["commit", "-m."]):
        git(project.folder, *command)


@pytest.mark.parametrize(("prompt", "code"), [("Please: {{ say }}", 0), ("Silence.", 1)])
def test_a_change_to_a_prompt_file_is_what_is_tested(project, prompt, code):
    file = project.write("prompt.md", "{{ say }}")
    imported(project, prompts=["file://prompt.md"])
    commit(project)
    file.write_text(prompt)

    ran = project.run(against="HEAD", lane="smoke", fail_on_regression=False)

    assert ran.code == code
    assert {each["arm"]: each["accepted"] for each in ran.trials} == {"baseline": True, "candidate": not code}
    assert file.resolve() in files_read_by(project.folder / "gatewright.yaml")


def test_a_prompt_file_that_comes_to_hold_two_prompts_is_refused(project):
    file = project.write("prompt.txt", "{{ say }}")
    imported(project, prompts=["file://prompt.txt"])
    file.write_text("{{ say }}\n---\nSilence.")

    assert "holds 2 prompts" in project.run().reason


def test_one_failing_test_of_many_blocks_a_pull_request(project):
    tests = [HI | {"vars": {"say": f"hi {number}"}} for number in range(40)] + [HI | {"vars": {"say": "no"}}]
    imported(project, prompts=["hi", "{{ say }}"], tests=tests)

    ran = project.run(lane="smoke", fail_on_regression=False)

    assert (ran.code, len(ran.trials)) == (1, 82)


@pytest.mark.parametrize("name", ["config.yaml", "tests.csv", "story.md", "prompts.txt"])
def test_a_copy_that_has_fallen_behind_stops_the_suite_until_its_original_is_gone(project, name):
    project.write("tests.csv", "say,__expected\nfile://story.md,contains: hi\n")
    project.write("story.md", "hi\n")
    project.write("prompts.txt", "{{ say }}\n---\n{{ say }}!\n")
    imported(project, prompts=["file://prompts.txt"], tests="file://tests.csv")
    file = project.folder / name

    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert project.run().code == 0
    file.write_text("changed")
    stale = project.run(lane="static")
    assert stale.code == 2
    assert f"{name} has changed" in stale.reason
    file.unlink()
    assert project.run().code == 0
