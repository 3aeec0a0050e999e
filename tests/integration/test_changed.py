"""Which services and suites a change reaches."""

import json
import os

import pytest

from gatewright.ci.changes import find_changes
from gatewright.ci.pipeline import Pipeline
from gatewright.core.errors import InputError
from tests.support.repository import git

SERVICES = {
    "web": {"paths": ["web/"], "needs": ["backend"]},
    "backend": {"paths": ["backend/"], "needs": "shared"},
    "shared": {"paths": ["packages/shared/"]},
    "tool": {"paths": ["backend-tools", "scripts/**/*.sh"]},
}
SUITE = """
    dataset: cases.jsonl
    baseline: {python: ../backend/llm.py:answer}
    candidate: {model: openai/gpt-5.4-mini, prompt_file: ../docs/prompt.md, files: [../knowledge/*.txt]}
    checks: [contains]
"""
FILES = {
    "evals/support.yaml": SUITE,
    "evals/cases.jsonl": '{"input": "a", "expected": "a", "checks": [{"python": "own.py:check"}]}',
    "evals/own.py": "def check(output, case): return True",
    "docs/prompt.md": "Say {{ input }}",
    "knowledge/a.txt": "a",
    "knowledge/b.txt": "b",
    "backend/llm.py": "import words\nraise SystemExit('never imported')\ndef answer(input): pass",
    "backend/words.py": "",
    "backend/api.js": "",
    "packages/shared/index.js": "export const shared = 1",
}
ALL, SUPPORT = ["backend", "shared", "tool", "web"], ["evals/support.yaml"]


@pytest.fixture
def released(repository):
    repository.pipeline(services=SERVICES, suites=[{"suite": SUPPORT[0], "paths": ["prompts/"]}])
    repository.commit(FILES)
    repository.git("tag", "deploy-9")
    return repository


def changes(since=None):
    return find_changes(Pipeline.load(), since)


@pytest.mark.parametrize(
    ("files", "services", "suites", "docs_only"),
    [
        ({}, [], [], False),
        ({"packages/shared/index.js": "2"}, ["backend", "shared", "web"], [], False),
        ({'web/a b\n"é".js': ""}, ["web"], [], False),
        ({"backend-tools/x": "", "scripts/a.sh": ""}, ["tool"], [], False),
        ({"backend/api.js": None}, ["backend", "web"], [], False),
        (
            {"packages/shared/index.js": None, "moved.js": FILES["packages/shared/index.js"]},
            ["backend", "shared", "web"],
            [],
            False,
        ),
        ({"backend/words.py": "x = 1"}, ["backend", "web"], SUPPORT, False),
        ({"docs/prompt.md": "Sing {{ input }}"}, [], SUPPORT, False),
        ({"docs/prompt.md": None}, [], SUPPORT, False),
        ({"prompts/system.md": "Be brief."}, [], SUPPORT, False),
        ({"knowledge/b.txt": None}, [], SUPPORT, False),
        ({"evals/own.py": "def check(output, case): return False"}, [], SUPPORT, False),
        ({"README.md": "", "backend/README.md": "", "prompts/README.md": "", "docs/a.png": ""}, [], [], True),
        ({"backend/templates/mail.md": ""}, ["backend", "web"], [], False),
        ({"backend/docs/api.md": "", "PLAN.md": ""}, [], [], True),
        ({"README.md": "", "notes.bin": ""}, [], [], False),
        ({"package-lock.json": "{}"}, ALL, [], False),
    ],
)
def test_a_change_reaches_just_what_depends_on_it(released, files, services, suites, docs_only):
    released.commit(files)
    found = changes()
    assert (found.since, sorted(found.services), found.suites, found.docs_only) == (
        "deploy-9",
        services,
        suites,
        docs_only,
    )


def test_services_come_in_build_order_and_uncommitted_files_count(released):
    released.project.write("packages/shared/new.js", "")
    (released.folder / os.fsdecode(b"\xff.bin")).touch()
    found = json.loads(released.project.cli("changed", "--json", out=False).printed)
    assert (found["services"], found["unclaimed"]) == (["shared", "backend", "web"], ["\ufffd.bin"])
    assert "Services: shared, backend, web" in released.project.cli("changed", out=False).printed


def test_the_base_is_the_nearest_tag_that_is_an_ancestor(released):
    released.commit({"backend-tools/x": ""})
    released.git("tag", "deploy-10")
    released.git("switch", "--create", "other")
    released.commit({"packages/shared/index.js": "3"})
    released.git("tag", "--annotate", "--message", "Elsewhere", "deploy-99")
    released.git("switch", "main")
    released.commit({"web/a.js": ""})
    assert (changes().since, changes().services) == ("deploy-10", ["web"])
    assert sorted(changes("deploy-9").services) == ["tool", "web"]


def test_a_pull_request_counts_from_its_merge_base(released, monkeypatch):
    base = released.commit({"backend-tools/x": ""})
    released.commit({"packages/shared/index.js": "later, on main"})
    released.git("switch", "--create", "topic", base)
    released.commit({"web/a.js": ""})
    monkeypatch.setenv("GITHUB_BASE_REF", "main")
    assert (changes().since, changes().services) == (base, ["web"])


def test_without_a_base_everything_has_changed_and_it_says_why(released, tmp_path_factory):
    released.commit({"README.md": ""})
    git(
        released.folder,
        "clone",
        "--depth=1",
        released.folder.as_uri(),
        clone := tmp_path_factory.mktemp("clone"),
    )
    for since in (None, "HEAD~1"):
        found = find_changes(Pipeline.load(clone / "gatewright.ci.yaml"), since)
        assert (found.since, sorted(found.services), found.suites, found.docs_only) == (
            None,
            ALL,
            SUPPORT,
            False,
        )
        assert "shallow" in found.reason


def test_what_the_pipeline_calls_documentation_is_so_in_a_service_too(released):
    released.pipeline(services=SERVICES, docs={"paths": ["*.md"]})
    base = released.commit()
    released.commit({"backend/NOTES.md": ""})
    assert changes(base).docs_only


def test_a_changed_pipeline_reaches_everything(released):
    released.pipeline(services=SERVICES)
    assert sorted(changes().services) == ALL


@pytest.mark.parametrize(
    ("settings", "since", "said"),
    [
        ({"services": {"a": {"paths": "a", "needs": ["bb"]}, "b": {"paths": "b"}}}, None, "Did you mean 'b'"),
        (
            {"services": {"a": {"paths": "a", "needs": "b"}, "b": {"paths": "b", "needs": "a"}}},
            None,
            "need each other",
        ),
        ({"services": {"a": {"path": "a"}}}, None, "Did you mean 'paths'"),
        ({"suites": [{"suite": "absent.yaml"}]}, None, "no suite absent.yaml"),
        ({}, "--output=x", "not a commit"),
    ],
)
def test_a_mistake_is_named(released, settings, since, said):
    released.pipeline(**settings)
    with pytest.raises(InputError, match=said):
        changes(since)


def test_a_change_to_documentation_alone_is_checked_in_place_of_tests(released):
    released.commit({"README.md": "Words.\n"})
    ran = released.project.cli("test", "--changed", out=False)
    assert (ran.code, "PASSED: Only documentation has changed" in ran.printed) == (0, True)
