import pytest
from aiohttp import web

from gatewright.core.errors import EvidenceError, InputError
from gatewright.hosted.client import Client
from gatewright.suite.environment import Environment
from tests.support.langfuse import SECRET_KEY


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr("gatewright.hosted.client.sleep", taken.append)
    return taken


@pytest.fixture
def client_of(langfuse, serve, monkeypatch):
    def build(script=None):
        if script:
            monkeypatch.setenv("LANGFUSE_BASE_URL", serve(script).url)
        return Client(Environment(), "here")

    return build


def listed(client):
    return [item["id"] for item in client.by_page("/dataset-items", dict, {"datasetName": "qa"})]


@pytest.mark.parametrize(("number", "pages"), [(0, 1), (100, 1), (201, 3)])
def test_every_page_is_read_once(langfuse, client_of, number, pages):
    langfuse.add_dataset("qa", [{"id": str(n)} for n in range(number)])
    assert listed(client_of()) == [str(n) for n in reversed(range(number))]
    assert len(langfuse.seen) == pages


def test_a_page_that_is_too_large_is_read_in_smaller_ones(langfuse, client_of):
    langfuse.add_dataset("qa", [{"id": str(n), "input": "x" * 300_000 * (n < 30)} for n in range(130)])
    assert listed(client_of()) == [str(n) for n in reversed(range(130))]
    assert langfuse.seen[-1].raw.query["limit"] == "5"


@pytest.mark.parametrize("totals", [[150, 150], [200, 201]])
def test_pages_that_do_not_add_up_are_no_list(client_of, totals):
    client = client_of(lambda seen: {"data": [{"id": 1}] * 100, "meta": {"totalItems": totals[seen.number]}})
    with pytest.raises(EvidenceError, match="do not add up"):
        listed(client)


def test_cursors_are_followed_to_the_end_and_not_in_circles(client_of):
    pages = {None: {"data": [1, 2], "meta": {"cursor": "a+b="}}, "a+b=": {"data": [3], "meta": {}}}
    client = client_of(lambda seen: pages[seen.raw.query.get("cursor")])
    assert list(client.by_cursor("/experiment-items", int, {})) == [1, 2, 3]
    pages["a+b="]["meta"] = {"cursor": "a+b="}
    with pytest.raises(EvidenceError, match="do not add up"):
        list(client.by_cursor("/experiment-items", int, {}))


def test_it_waits_as_long_as_it_is_told_and_rides_out_a_blip(langfuse, client_of, pauses):
    langfuse.add_dataset("qa", [{"id": "a"}])
    langfuse.fail(429, retry_after=37)
    langfuse.fail(503)
    langfuse.down(times=1)
    assert (listed(client_of()), pauses) == (["a"], [37, 0.5, 1])


@pytest.mark.parametrize(
    ("status", "wait", "requests", "said"),
    [(429, 3600, 1, "rate limit"), (429, 1, 7, "rate limit"), (500, None, 4, "500"), (403, None, 1, "keys")],
)
def test_it_gives_up(langfuse, client_of, status, wait, requests, said):
    langfuse.fail(status, retry_after=wait, times=None)
    with pytest.raises(EvidenceError, match=said):
        listed(client_of())
    assert len(langfuse.seen) == requests


def test_a_redirect_does_not_take_the_keys_elsewhere(langfuse, client_of):
    with pytest.raises(EvidenceError, match="HTTP 302"):
        listed(client_of(lambda seen: web.Response(status=302, headers={"Location": langfuse.url})))
    assert not langfuse.seen


@pytest.mark.parametrize("status", [200, 404])
def test_another_kind_of_server_is_no_wrong_name(client_of, status):
    with pytest.raises(EvidenceError, match="LANGFUSE_BASE_URL"):
        listed(client_of(lambda seen: web.Response(status=status, text="<html>")))


def test_an_error_that_echoes_the_keys_is_redacted(client_of):
    def echo(seen):
        return web.json_response({"message": f"{SECRET_KEY} {seen.headers['Authorization']}"}, status=400)

    with pytest.raises(InputError) as raised:
        listed(client_of(echo))
    assert "${LANGFUSE_SECRET_KEY} Basic [REDACTED]" in str(raised.value)
