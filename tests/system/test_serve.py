"""`gatewright serve` and `gatewright token`, as processes."""

import signal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tests.support.chromium import chromium
from tests.support.waiting import wait_for
from tests.support.web import post_draft, serving


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_it_needs_no_model_key_logs_no_token_and_ends_cleanly(project, ending):
    project.suite(candidate={"model": "openai/gpt-5.4-mini"})
    with serving(project) as (process, client, _):
        post_draft(client)
        decided = client.post("/api/review/items/1/decision", json={"action": "APPROVE_UNCHANGED"}).json()
        assert decided["reviews"][0]["reviewer"] == "mia"
        process.send_signal(ending)
        assert (process.communicate(timeout=60)[0], process.returncode) == ("", 0)


def test_without_a_suite_it_imports_and_takes_named_tokens(project, compared):
    (project.folder / "gatewright.yaml").unlink()

    def token(*arguments):
        return project.cli("token", *arguments, "--db", "other.db", out=False)

    with serving(project, "--db", "other.db", "--import", compared.out) as (_, client, printed):
        assert f"Imported run {compared.result['run_id']}" in printed
        client.params = {"token": token("add", "Zoë", "--role", "read,ingest").printed.split()[0]}
        assert client.get("/api/runs/last").json()["run_id"] == compared.result["run_id"]
        assert "has a token already" in token("add", "Zoë").printed
        assert "Did you mean 'review'" in token("add", "ben", "--role", "reviewer").printed
        assert token("list").printed.startswith("Zoë: read, ingest; since")
        assert token("revoke", "Zoë").code == 0
        assert client.get("/api/runs").status_code == 401
        busy = project.cli("serve", "--port", client.base_url.port, out=False)
        assert (busy.code, "Choose another --port" in busy.printed) == (2, True)


def test_a_review_stands_during_a_langfuse_outage_and_its_scores_follow(project, exporting, langfuse):
    exporting()
    langfuse.fail(503, times=None)
    with serving(project) as (_, client, _):
        post_draft(client, trace_id="a" * 32)
        client.post("/api/review/items/1/decision", json={"action": "APPROVE_UNCHANGED"})
        wait_for(lambda: langfuse.seen)
        assert (client.get("/api/drafts/1").json()["state"], langfuse.scores) == ("approved", [])
        langfuse.heal()
        wait_for(lambda: "human.decision" in {score["name"] for score in langfuse.scores})


def test_in_chromium_a_page_on_another_port_cannot_use_the_cookie(project, compared, serve_site):
    site = serve_site()
    target = f"{site.url}/api/runs/last/review"
    project.write("other/index.html", f'<form method="post" action="{target}"><button>Go</button></form>')
    handler = partial(SimpleHTTPRequestHandler, directory=project.folder / "other")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other, chromium() as browser:
        Thread(target=other.serve_forever, daemon=True).start()
        page = browser.new_page()
        assert page.goto(site.link("ana", "/api/runs")).status == 200
        assert page.url == f"{site.url}/api/runs"
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
        with page.expect_response(target) as sent:
            page.click("button")
        assert (sent.value.status, site.site.desk.counts()["open"]) == (403, 0)
