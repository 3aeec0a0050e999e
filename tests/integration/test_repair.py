import json
import sys
from pathlib import Path

import pytest

from gatewright.ci.job import Job
from gatewright.ci.pipeline import Pipeline
from gatewright.ci.repair.guard import inline_tests, is_protected
from tests.support.repository import git
from tests.support.server import rejection

MEND = "echo 4 > app/answer"
# A runner in miniature. The code under test can make it skip or drop its second test.
RUNNER = """
    case $(cat answer) in
      4) b='<testcase name="b"/>';;
      skip) b='<testcase name="b"><skipped/></testcase>';;
      drop) b=;;
      *) b='<testcase name="b"><failure message="expected 4"/></testcase>';;
    esac
    echo "<testsuite><testcase name='a'/>$b</testsuite>" > junit.xml
"""


@pytest.fixture
def broken(repository):
    def make(command, **more):
        app = {"paths": ["app"], "tests": {"unit": {"run": "sh check.sh", "junit": "junit.xml"}}}
        repository.pipeline(services={"app": app, **more}, repair={"run": command})
        files = {"app/answer": "5", "app/check.sh": RUNNER, "app/test_a.py": "", ".gitignore": "*.local.js\n"}
        return repository.commit(files)

    return make


@pytest.fixture
def github(repository, serve, monkeypatch, tmp_path_factory):
    server = serve(lambda seen: {"html_url": "https://github.example/o/r/pull/7"})
    server.remote = tmp_path_factory.mktemp("remote")
    git(server.remote, "init", "--bare")
    repository.git("remote", "add", "origin", server.remote)
    for name, value in {"API_URL": server.url, "REPOSITORY": "o/r", "TOKEN": "made-up-token"}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    return server


def repaired(repository, asked=True, since=None):
    """Also checks that the checkout is as it was, and that the run still fails."""

    def state():
        changes = repository.git("status", "--short", "--branch").splitlines()
        return repository.git("rev-parse", "HEAD"), [line for line in changes if "junit.xml" not in line]

    before = state()
    report, _ = Job(None, False, since, None, Path("out"), asked).run(lambda *_: None)
    assert (report.exit_code, state()) == (1, before)
    return report.repair


def test_a_proven_repair_becomes_a_pull_request(repository, broken, github):
    base = broken(f'grep -q "expected 4" "$GATEWRIGHT_FAILURE_LOG" && test -z "$GITHUB_TOKEN" && {MEND}')
    repair = repaired(repository)
    (request,) = github.seen
    assert (request.raw.method, request.raw.path) == ("POST", "/repos/o/r/pulls")
    assert (request.json["head"], request.json["base"]) == (repair.branch, "main")
    assert (
        git(github.remote, "log", "-1", "--format=%P %s", repair.branch)
        == f"{base} [ci-autofix] Mend app.unit"
    )
    assert git(github.remote, "diff", "--name-only", base, repair.branch) == "app/answer"
    assert json.loads(Path("out/result.json").read_text())["repair"]["pull_request"].endswith("/pull/7")
    assert "+4" in Path("out/ci-autofix/change.patch").read_text()
    assert "has one already" in repaired(repository).reason


def test_the_branch_is_kept_when_github_refuses(repository, broken, github):
    github.script = lambda seen: rejection(403)
    broken(f"{MEND}; git -c user.name=a -c user.email=a@example.com commit -qam mine")
    repair = repaired(repository)
    assert (repair.status, repair.pull_request, "HTTP 403" in repair.reason) == ("kept", None, True)
    assert repository.git("log", "--format=%s", f"main..{repair.branch}") == "[ci-autofix] Mend app.unit"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("true", "changed nothing"),
        (f"{MEND}; exit 3", "exited with 3"),
        ("echo 6 > app/answer; touch app/new", "app.unit failed"),
        (f"{MEND}; echo >> app/test_a.py", "changed app/test_a.py"),
        (f"{MEND}; git mv app/test_a.py app/a.py", "changed app/test_a.py"),
        (f"{MEND}; touch app/conftest.py", "changed app/conftest.py"),
        (f"{MEND}; touch app/jest.local.js", "added jest.local.js"),
        (f"{MEND}; echo >> app/check.sh", "changed app/check.sh"),
        (f"{MEND}; echo >> gatewright.ci.yaml", "changed gatewright.ci.yaml"),
        (f"{MEND}; echo $APP_PASSWORD > app/login", "wrote a secret"),
        ("echo skip > app/answer", "no longer runs: b"),
        ("echo drop > app/answer", "no longer runs: b"),
    ],
)
def test_an_unproven_repair_leaves_nothing(repository, broken, github, monkeypatch, command, reason):
    monkeypatch.setenv("APP_PASSWORD", "correct-horse")
    broken(command)
    repair = repaired(repository)
    assert (repair.status, reason in repair.reason) == ("discarded", True), repair
    assert (repository.git("branch", "--format=%(refname:short)"), github.seen) == ("main", [])


def test_a_repair_must_not_break_a_service_that_was_not_run(repository, broken):
    other = {"paths": ["other"], "tests": {"unit": {"run": "! ls | grep -q fla."}}}
    broken(f"{MEND}; touch other/flag", other=other)
    base = repository.commit({"other/code": ""})
    repository.commit({"app/answer": "6"})
    assert "other.unit failed" in repaired(repository, since=base).reason


def test_repair_is_skipped_where_it_is_unsafe_or_not_asked_for(repository, broken, monkeypatch):
    broken("touch .git/ran")
    assert repaired(repository, asked=False) is None
    Path("app/answer").write_text("7")
    assert "not committed" in repaired(repository).reason
    repository.commit(message="[ci-autofix] Mend")
    repository.commit()
    assert "is a repair already" in repaired(repository).reason
    Path(".git/event").write_text(json.dumps({"pull_request": {"head": {"repo": {"full_name": "fork/r"}}}}))
    event = {"ACTIONS": "true", "EVENT_NAME": "pull_request", "EVENT_PATH": ".git/event", "REPOSITORY": "o/r"}
    for name, value in event.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    assert "from a fork" in repaired(repository).reason
    assert not Path(".git/ran").exists()


def test_code_that_did_not_load_is_mended_for_pytest_and_does_not_live_on_in_its_cache(
    repository, monkeypatch
):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    layer = {"run": f"{sys.executable} -m pytest --junitxml=junit.xml", "junit": "junit.xml"}
    services = {"app": {"paths": ["."], "tests": {"unit": layer}}}
    repository.pipeline(services=services, repair={"run": "echo 'n = 4' > app.py"})
    files = {"app.py": "n = (\n", "test_app.py": "import app\ndef test_n(): assert app.n == 4\n"}
    repository.commit(files | {".gitignore": "__pycache__\n"})
    repository.git("checkout", "--detach")
    assert repaired(repository).status == "kept"
    assert repaired(repository, asked=False) is None


def test_tests_and_their_settings_are_known_by_name(repository):
    repository.pipeline(repair={"run": "true", "protect": "checks/"})
    guarded = (
        "a_test.go a.spec.ts src/FooTest.java __tests__/a.js __snapshots__/a.snap package.json checks/a.py"
    )
    guarded += (
        " vite.config.ts pytest.ini tox.ini .mocharc.yml .github/workflows/a.yml Makefile ../tests/a.py"
    )
    free = "src/latest.py contest.js inspect.go src/features/cart.ts config.py ../lib/a.py"
    pipeline = Pipeline.load()
    assert [name for name in f"{guarded} {free}".split() if is_protected(pipeline, name)] == guarded.split()


@pytest.mark.parametrize(
    "source", ["fn f() { 5 }\n#[cfg(test)]\nassert_eq!(f(), 4);", '"""\n>>> f()\n4\n\n"""\nreturn 5']
)
def test_tests_inside_a_source_file_are_told_from_its_code(source):
    assert (
        inline_tests(source)
        == inline_tests(source.replace("5", "4"))
        != inline_tests(source.replace("4", "5"))
    )
