"""Tokens, cookies, host names and limits, over a real socket."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from gatewright.store.tables import tokens
from gatewright.store.tokens import Tokens
from gatewright.web.bodies import MAX_BODY_BYTES
from tests.support.web import post_draft

BROWSER = {"Accept": "text/html"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def site(compared, serve_site):
    return serve_site(hosts=["Gate.example"])


def routes_of(site):
    return [
        (method, re.sub(r"\{.*?\}", "1", route.path or "/"))
        for route in iter_route_contexts(site.app.routes)
        for method in route.methods or ["GET"]
    ]


def signed_in(site, who="owner"):
    client = site.client(None)
    assert client.get(site.link(who), headers=BROWSER).status_code == 303
    return client


@pytest.mark.parametrize("given", [{}, {"Authorization": "Bearer gw_wrong"}])
def test_only_the_health_check_answers_without_a_token(site, given):
    others = ["/", "/docs", "/nowhere", "/api/nowhere", "/static/site.css", "/health/", "/health/x"]
    asked = [
        *routes_of(site),
        *(("GET", path) for path in others),
        ("OPTIONS", "/api/runs"),
        ("POST", "/health"),
    ]
    assert {("GET", "/openapi.json"), ("POST", "/api/drafts")} <= set(asked)
    client = site.client(None)
    answered = {each for each in asked if client.request(*each, headers=given).status_code != 401}
    assert answered == {("GET", "/health"), ("HEAD", "/health")}


def test_an_apps_token_reads_nothing_but_drafts_and_the_apis_description(site):
    client = site.client("app")
    reads = [path for method, path in routes_of(site) if method == "GET" and not path.startswith("/static")]
    allowed = {path for path in reads if client.get(path).status_code != 403}
    assert allowed == {"/health", "/openapi.json", "/api/openapi.json", "/api/drafts/1"}


def test_a_reader_changes_nothing(site):
    client = site.client("reader")
    assert {client.request(*each).status_code for each in routes_of(site) if each[0] == "POST"} == {403}


def test_a_link_becomes_a_cookie_and_leaves_the_address(site):
    client = site.client(None)
    reply = client.get(site.link("ana", "/runs?suite=a+b"), headers=BROWSER)
    assert (reply.status_code, reply.headers["location"]) == (303, "/runs?suite=a+b")
    assert "HttpOnly; SameSite=Lax" in reply.headers["set-cookie"]
    assert client.get("/api/runs").status_code == 200


@pytest.mark.parametrize("path", ["//other.example/", "/%5Cother.example", "/%2F%09/other.example"])
def test_a_link_never_leads_to_another_host(site, path):
    location = site.client(None).get(site.link(path=path), headers=BROWSER).headers["location"]
    assert re.fullmatch(r"/[%\w][%\w./]*", location)


def test_the_api_takes_a_token_in_the_address_and_sets_no_cookie(site):
    reply = site.client(None).get(site.link(path="/api/runs"))
    assert (reply.status_code, "set-cookie" in reply.headers) == (200, False)


def test_behind_tls_the_cookie_is_secure(site):
    proxied = BROWSER | {"X-Forwarded-Proto": "https", "Host": "gate.example"}
    assert site.client(None).get(site.link(), headers=proxied).headers["set-cookie"].endswith("; Secure")


def test_a_cookie_works_only_from_the_servers_own_pages(site):
    client = signed_in(site)

    def status(method, **headers):
        path = "/api/runs" if method == "GET" else "/api/runs/last/review"
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return client.request(method, path, headers=named).status_code

    assert status("POST", origin=site.url) == status("POST", sec_fetch_site="same-origin") == 200
    assert status("GET", sec_fetch_site="cross-site", sec_fetch_dest="document") == 200
    assert {
        status("POST"),
        status("POST", origin="null"),
        status("POST", origin="http://127.0.0.1:1"),
        status("POST", sec_fetch_site="same-site", sec_fetch_dest="document"),
        status("GET", sec_fetch_site="same-site", sec_fetch_dest="script"),
    } == {403}


@pytest.mark.parametrize(
    ("host", "status"),
    {
        "localhost:9": 200,
        "[::1]": 200,
        "gate.example": 200,
        "localhost.other.example": 400,
        "a@localhost": 400,
    }.items(),
)
def test_foreign_host_names_are_refused(site, host, status):
    assert site.client().get("/api/runs", headers={"Host": host}).status_code == status


def test_tokens_are_kept_hashed_and_revoking_works_at_once(site):
    client, database = signed_in(site, "ana"), site.site.database
    with database.read() as connection:
        assert site.tokens["ana"][3:] not in str(connection.execute(tokens.select()).all())
    Tokens(database).revoke("ana")
    assert [each.get("/api/runs").status_code for each in (client, site.client("ana"))] == [401, 401]


def test_every_answer_has_the_protective_headers(site):
    for who, path, kind in [(None, "/", "html"), ("ana", "/nowhere", "html"), ("ana", "/api/runs", "json")]:
        headers = site.client(who).get(path).headers
        assert kind in headers["content-type"]
        assert "default-src 'none'" in headers["content-security-policy"]
        assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-store")


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(site):
    body = b" " * (MAX_BODY_BYTES + 1)
    for content in (body, iter([body[:1000], body[1000:]])):
        assert site.client().post("/api/drafts", content=content, headers=JSON).status_code == 413


@pytest.mark.parametrize(
    ("body", "problem"),
    {
        "deep": (b'{"input": ' + b"[" * 101 + b"]" * 101 + b"}", "nested more than 100"),
        "endless": (b"[" * 200_000, "nested more than 100"),
        "nan": (b'{"input": NaN}', "not a number"),
        "twice": (b'{"id": 1, "id": 2}', "occurs twice"),
        "latin": (b'{"id": "\xe9"}', "not UTF-8"),
        "two": (b"{} {}", "text follows"),
    }.values(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsound_json_is_refused_with_its_cause(site, body, problem):
    reply = site.client().post("/api/drafts", content=body, headers=JSON)
    assert (reply.status_code, problem in reply.json()["problem"]) == (422, True)


def test_a_crash_shows_nothing_of_itself_and_logs_no_token(site, monkeypatch, caplog):
    monkeypatch.setattr(site.site.desk, "post_draft", lambda **_: 1 / 0)
    client = site.client(None)
    client.params = {"token": site.tokens["app"]}
    reply = post_draft(client)
    assert (reply.status_code, reply.json()["problem"]) == (500, "this is a fault in Gatewright")
    assert "ZeroDivisionError" in caplog.text
    assert site.tokens["app"] not in caplog.text
