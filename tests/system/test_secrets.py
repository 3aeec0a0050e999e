"""Canaries go in by every route, and are in no file or message afterwards."""

import pytest

from tests.support.server import completion, rejection

ENV = {"OPENAI_API_KEY": "canary-key-1", "TENANT": "canary-tenant-2", "OTHER_SERVICE_TOKEN": "canary-token-3"}
LEAK = " ".join([*ENV.values(), "sk-proj-canary4444444444444444", "https://u:canary5@host/", "CUST-canary6"])


def everything_left(project, ran):
    files = [*(project.folder / ".gatewright").rglob("*"), *ran.out.iterdir()]
    return ran.printed.encode() + b"".join(file.read_bytes() for file in files if file.is_file())


@pytest.mark.parametrize("flags", [[], ["--cache"], ["--json"]])
def test_canaries_are_absent_from_the_store_artifacts_and_logs(project, serve, flags):
    call = {"function": {"name": "send", "arguments": f'{{"text": "{LEAK}"}}'}}
    replies = {
        "answer": lambda seen: completion(LEAK, reasoning_content=LEAK, tool_calls=[call], model=LEAK),
        "invalid": lambda seen: rejection(400, f"{dict(seen.headers)} {LEAK}"),
        "outage": lambda seen: rejection(503, "x" * 1990 + LEAK),
    }
    server = serve(lambda seen: replies[seen.prompt.split()[0]](seen))
    project.write(
        "app.py", f"def answer(text): raise ValueError({LEAK!r})\ndef check(o, c): raise KeyError(o)"
    )
    cases = [
        {"id": kind, "input": f"{kind} {LEAK}", "expected": LEAK, "metadata": {"m": LEAK}} for kind in replies
    ]
    project.suite(
        cases,
        baseline={"python": "app.py:answer"},
        candidate=server.model(system="Tenant ${TENANT}, key sk-proj-canary4444444444444444"),
        checks=["equals", {"python": "app.py:check"}],
        redact=[r"CUST-\w+"],
        retries=0,
    )
    ran = project.cli("run", *flags, env=ENV)
    assert server.seen[0].headers["Authorization"] == "Bearer canary-key-1"
    assert ran.scores["answer", "candidate", 0]["equals"] == 1, "checks see the real answer"
    assert b"canary" not in everything_left(project, ran)


@pytest.mark.parametrize(
    "settings",
    [
        {"candidate": {"model": "openai/a", "base_url": "${TENANT}"}},
        {"candidate": {"python": "app.py:answer"}},
        {"candidate": {"python": "app.py:answer"}, "timeout": "${TENANT}"},
    ],
)
def test_canaries_are_absent_from_the_errors_of_an_invalid_run(project, settings):
    project.write("app.py", "import os\nraise ValueError(os.environ['OTHER_SERVICE_TOKEN'], 'CUST-canary6')")
    ran = project.suite(redact=[r"CUST-\w+"], **settings).cli("run", env=ENV)
    assert ran.code == 2
    assert b"canary" not in everything_left(project, ran)


def test_a_redacted_answer_is_not_replayed_as_if_it_were_clean(project, serve):
    settings = {"checks": [{"regex": "CUST-", "negate": True}], "redact": [r"CUST-\w+"]}
    leaked = project.suite(candidate=serve(lambda seen: "CUST-1").model(), **settings).run()
    replayed = project.suite(candidate={"run": leaked.result["run_id"]}, **settings).run()
    assert (leaked.code, replayed.code) == (1, 3)


def test_a_key_that_the_app_loads_itself_is_a_secret_too(project):
    source = """
        import os
        def answer(text):
            os.environ["LATE_API_KEY"] = "canary-loaded-late"
            return {"echo": os.environ["LATE_API_KEY"], "api_key": "canary-in-a-field"}
    """
    project.write("app.py", source)
    ran = project.suite(candidate={"python": "app.py:answer"}).cli("run")
    assert (ran.trial["status"], b"canary" in everything_left(project, ran)) == ("success", False)


def test_defaults_literals_numbers_and_url_passwords_are_secrets_too(project, serve):
    echo = serve(lambda seen: {"saw": f"{seen.headers['X-Team']} {seen.body} canary/db+4", "pin": 8877665544})
    app = {
        "http": echo.url,
        "headers": {"X-Team": "${NO_TOKEN:-canary-1}"},
        "body": {"password": "canary-22"},
    }
    env = {"PIN_SECRET": "8877665544", "DATABASE_URL": "postgres://app:canary/db+4@db/prod"}
    left = everything_left(project, project.suite(candidate=app).cli("run", env=env))
    assert (b"canary" in left, b"8877665544" in left, len(echo.seen)) == (False, False, 1)
