"""What a new user meets between a first suite and a first gate."""

import json

import pytest

from gatewright.ci.github.origin import source_in
from gatewright.targets.python.sources import project_sources


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ("https://ana:pw@git.example/a/b.git", "git+https://git.example/a/b.git"),
        ("git@git.example:a/b.git", "git+ssh://git@git.example/a/b.git"),
    ],
)
def test_a_copy_installed_from_a_clone_comes_from_its_pushed_commit(repository, origin, source):
    def found(folder=repository.folder):
        return source_in(json.dumps({"url": folder.as_uri(), "dir_info": {}}))

    commit = repository.commit({"vendor/a.txt": ""})
    repository.git("remote", "add", "origin", origin)
    assert found() is None
    repository.git("update-ref", "refs/remotes/origin/main", commit)
    assert found() == f"{source}@{commit}"
    assert found(repository.folder / "vendor") is None


@pytest.mark.parametrize(
    ("code", "prompt"),
    [
        ("files('shop') / 'prompt.md'", "shop/prompt.md"),
        ("HERE / 'prompts' / 'system.txt'", "shop/prompts/system.txt"),
        ("open('templates/answer.j2')", "templates/answer.j2"),
    ],
)
def test_a_prompt_that_the_code_names_is_part_of_the_version(project, code, prompt):
    project.write("shop/app.py", f"{code}\nopen('calls.txt', 'a')\n'absent.md'")
    for name in (prompt, "calls.txt", "shop/notes.md"):
        project.write(name, "Be brief.")
    app = project.folder / "shop/app.py"
    assert project_sources(app, [project.folder]) == {app, project.folder / prompt}


def test_npm_start_stands_for_the_code_that_its_script_runs(project):
    scripts = {"start": "npm run serve > out.txt", "serve": "tsx src/app.ts", "lint": "node lint.js"}
    project.write("package.json", json.dumps({"scripts": scripts}))
    project.write("src/app.ts", 'import { reply } from "./reply.js"; import express from "express";')
    for name in ("src/reply.ts", "lint.js", "out.txt"):
        project.write(name, "")
    project.suite(candidate={"http": "http://127.0.0.1/chat", "start": "npm start"})
    contents = project.run(lane="static").manifest["arms"]["candidate"]["contents"]
    assert list(contents) == ["package.json", "src/app.ts", "src/reply.ts"]


def test_a_module_in_place_of_a_file_is_told_its_path(project):
    project.write("src/shop/rag.py", "def reply(text): return text")
    ran = project.suite(candidate={"python": "shop.rag:reply"}).run()
    assert ran.code == 2
    assert "src/shop/rag.py:reply" in ran.reason


def test_the_static_lane_says_that_the_others_lack_a_price(project):
    for price, lacking in (({}, True), ({"price": 0}, False)):
        project.suite(candidate={"model": "openai/house-7b"} | price)
        ran = project.cli("run", "--lane", "static")
        assert (ran.code, "house-7b has no price" in ran.printed) == (0, lacking)


def test_the_terminal_shows_the_remedy_at_the_end_of_a_failure(project, serve):
    project.write("app.py", "def answer(text): return text")
    judge = {"judge": "faithfulness"} | serve().model()
    ran = project.suite(candidate={"python": "app.py:answer"}, checks=[judge]).cli("run")
    assert ran.code == 3
    assert "for an HTTP app, set `read.context`" in ran.printed
