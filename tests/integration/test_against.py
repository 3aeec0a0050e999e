"""`run --against`: the baseline is the candidate at a commit, and shares nothing with today's."""

import json
import shutil
import signal
import socket
import sys
import venv

import pytest

from tests.support.repository import git
from tests.support.server_process import free_port
from tests.support.waiting import wait_for

CASES = [{"id": f"c{n}", "input": "q", "expected": "new"} for n in range(2)]
SERVER = """
    import json, os, sys
    from http.server import BaseHTTPRequestHandler, HTTPServer
    from pathlib import Path

    class App(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(Path("word.txt").read_bytes())

    HTTPServer(("127.0.0.1", int(PORT)), App).serve_forever()
"""


def outputs(ran):
    found = {}
    for trial in ran.trials:
        found.setdefault(trial["arm"], set()).add(trial["output"] or trial["error"])
    return found


def digest(ran, arm):
    return ran.manifest["arms"][arm]["digest"]


@pytest.fixture(autouse=True)
def ignored(repository):
    repository.project.write(
        ".gitignore", "out*\n.gatewright\n__pycache__\nnode_modules\n.env\ndist\n*.idx\n"
    )


@pytest.mark.parametrize(
    "candidate", [{"python": "app.py:answer"}, {"command": [sys.executable, "app.py"]}], ids=str
)
def test_no_way_of_importing_or_reading_reaches_the_working_tree(repository, project, candidate):
    def version(word):
        names = ("helper.py", "libs/on_path/__init__.py", "vendor/mapped/__init__.py", "far/far.py")
        return {"prompt.txt": word} | dict.fromkeys(names, f"WORD = {word!r}")

    # As setuptools installs a flat layout in editable mode.
    project.write(
        "out-site/sitecustomize.py",
        f"""
        import sys, importlib.util
        class Finder:
            def find_spec(name, path, target=None):
                if name == "mapped":
                    file = "{project.folder}/vendor/mapped/__init__.py"
                    return importlib.util.spec_from_file_location(name, file)
        sys.meta_path.append(Finder)
        """,
    )
    project.write(
        "app.py",
        f"""
        import importlib, sys
        import mapped

        def answer(input):
            import on_path
            sys.path.append("{project.folder}/far")
            modules = [mapped, on_path, importlib.import_module("helper"), __import__("far")]
            return " ".join({{open("prompt.txt").read(), *(module.WORD for module in modules)}})

        if __name__ == "__main__":
            print(answer(""))
        """,
    )
    site = shutil.move(project.folder / "out-site", project.folder.with_name(f"{project.folder.name}-site"))
    env = {"PYTHONPATH": f"{project.folder}/libs:{site}"}
    project.suite(CASES, candidate=candidate)
    repository.commit(version("old"))
    then = project.cli("run", env=env)
    for name, text in version("new").items():
        project.write(name, text)

    ran = project.cli("run", "--against", "main", env=env)

    assert outputs(ran) == {"baseline": {"old"}, "candidate": {"new"}}
    assert digest(ran, "baseline") == digest(then, "candidate") != digest(ran, "candidate")


@pytest.mark.parametrize(
    "candidate",
    [
        {"command": ".venv/bin/python app.py"},
        {"command": "PYTHONPATH=. .venv/bin/python app.py"},
        {"command": [".venv/bin/python", "app.py"], "env": {"PYTHONPATH": "."}},
    ],
    ids=str,
)
def test_a_package_installed_in_editable_mode_in_the_apps_own_environment(repository, project, candidate):
    project.suite(CASES, candidate=candidate)
    repository.commit({"app.py": "import shop; print(shop.WORD)", "src/shop.py": "WORD = 'old'"})
    venv.create(project.folder / ".venv", symlinks=True)
    (packages,) = project.folder.glob(".venv/lib/*/site-packages")
    (packages / "shop.pth").write_text(str(project.folder / "src"))
    project.write("src/shop.py", "WORD = 'new'")

    assert outputs(project.run(against="main")) == {"baseline": {"old"}, "candidate": {"new"}}


def test_settings_are_the_commits_and_cases_are_todays(repository, project):
    project.suite(1, candidate={"command": "echo old"}, checks=["gone"])
    repository.commit()
    project.suite(CASES, candidate={"command": "echo new"}, baseline={"command": "echo ${UNSET}"})

    ran = project.run(against="HEAD")

    assert outputs(ran) == {"baseline": {"old"}, "candidate": {"new"}}
    assert len(ran.trials) == 4
    assert ran.manifest["against"] == {"ref": "HEAD", "commit": repository.git("rev-parse", "HEAD")}


def test_the_static_lane_reads_the_old_prompt_and_imports_nothing(repository, project):
    project.suite(CASES, candidate={"model": "openai/gpt-4o-mini", "prompt_file": "prompt.md"})
    repository.commit({"prompt.md": "Old {{ input }}"})
    then = project.run(lane="static")
    project.suite(CASES, candidate={"python": "app.py:answer"})
    repository.commit({"prompt.md": None, "app.py": "raise SystemExit\ndef answer(input): ..."})

    ran = project.run(lane="static", against="HEAD~")

    assert (ran.code, digest(ran, "baseline")) == (0, digest(then, "candidate"))
    assert project.run(lane="static", against="HEAD").code == 0


def test_installed_packages_and_settings_are_lent_but_not_the_workspaces_code(repository, project):
    script = "cat node_modules/dep/a node_modules/@app/shared/word .env search.idx"
    project.suite(CASES, candidate={"command": script, "files": ["*.idx"]})
    repository.commit({"packages/shared/word": "old "})
    for name, text in {"node_modules/dep/a": "dep ", ".env": "env ", "search.idx": "index"}.items():
        project.write(name, text)
    (project.folder / "node_modules/@app").mkdir()
    (project.folder / "node_modules/@app/shared").symlink_to("../../packages/shared")
    then = project.run()
    project.write("packages/shared/word", "new ")

    ran = project.run(against="main")

    assert outputs(ran) == {"baseline": {"dep old env index"}, "candidate": {"dep new env index"}}
    assert digest(ran, "baseline") == digest(then, "candidate")
    assert (project.folder / "node_modules/dep/a").exists()


def test_todays_build_is_not_the_baseline(repository, project):
    project.suite(CASES, candidate={"command": "sh dist/app.sh"})
    repository.commit({"dist/app.sh": "echo new"})

    ran = project.run(against="main")

    assert ran.code == 2
    assert "dist/app.sh is not in git at main" in ran.reason


def test_an_absolute_path_into_the_working_tree_is_refused(repository, project):
    prompt = project.write("prompt.md", "{{ input }}")
    project.suite(CASES, candidate={"model": "openai/gpt-4o-mini", "prompt_file": str(prompt)})
    repository.commit()

    assert "would read today's prompt.md" in project.run(against="main", lane="static").reason


def test_a_submodule_is_at_its_own_old_commit(repository, project):
    project.suite(CASES, candidate={"command": "cat prompts/word"})
    word = project.write("prompts/word", "old")
    for command in (["init"], ["add", "."], ["commit", "-m", "Old"]):
        git(word.parent, *command)
    repository.commit()
    word.write_text("new")

    assert outputs(project.run(against="main")) == {"baseline": {"old"}, "candidate": {"new"}}


@pytest.mark.parametrize("source", ["sys.argv[1]", "os.environ['PORT']", "fixed"])
def test_two_servers_never_share_a_port(repository, project, source):
    port = free_port()
    project.write("server.py", SERVER.replace("PORT", str(port) if source == "fixed" else source))
    start = [sys.executable, "server.py", port]
    project.suite(
        CASES, candidate={"http": f"http://127.0.0.1:{port}/", "start": start, "env": {"PORT": port}}
    )
    repository.commit({"word.txt": "old"})
    then = project.run(lane="static")
    project.write("word.txt", "new")

    ran = project.run(against="main")

    if source == "fixed":
        assert (ran.code, f"listens on port {port}" in ran.reason) == (2, True)
    else:
        assert outputs(ran) == {"baseline": {"old"}, "candidate": {"new"}}
        assert digest(ran, "baseline") == digest(then, "candidate")
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port))


def test_what_cannot_be_compared_is_exit_2(repository, project, tmp_path_factory):
    repository.commit()
    project.suite(CASES, candidate={"http": f"http://127.0.0.1:{free_port()}/"})
    repository.commit()
    clone = tmp_path_factory.mktemp("shallow")
    repository.git("clone", "--depth=1", f"file://{project.folder}", clone)

    for ref, said in [("main", "one server"), ("HEAD~", "does not exist at HEAD~"), ("", "not a commit")]:
        ran = project.run(against=ref)
        assert (ran.code, said in ran.reason) == (2, True), ran.reason
    shallow = project.cli("run", clone, "--against", "HEAD~")
    assert (shallow.code, "shallow" in shallow.printed) == (2, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_and_resumes_at_its_commit(
    repository, project, tmp_path_factory, number
):
    temporary, signs = tmp_path_factory.mktemp("temporary"), tmp_path_factory.mktemp("signs")
    app = f"""
        import pathlib, time
        def answer(input):
            pathlib.Path("{signs}/WORD").touch()
            while not pathlib.Path("{signs}/go").exists():
                time.sleep(0.02)
            return "WORD"
    """
    project.suite(CASES, candidate={"python": "app.py:answer"})
    repository.commit({"app.py": app.replace("WORD", "old")})
    repository.git("add", project.write("app.py", app.replace("WORD", "new")))

    def state():
        files = {path: path.read_bytes() for path in (project.folder / ".git").rglob("*") if path.is_file()}
        return files, repository.git("--no-optional-locks", "status", "--short")

    before = state()
    with project.start("run", "--against", "main", env={"TMPDIR": str(temporary)}) as process:
        wait_for((signs / "old").exists)
        process.send_signal(number)
        process.communicate(timeout=60)
    wait_for(lambda: not list(temporary.glob("gatewright-against-*")))
    assert state() == before

    (signs / "go").touch()
    repository.commit()
    resumed = project.cli("run", "--resume", "last")
    assert outputs(resumed) == {"baseline": {"old"}, "candidate": {"new"}}, json.dumps(resumed.result)
