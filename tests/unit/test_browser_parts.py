"""The browser's rules, bodies and secrets, without a browser."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from multidict import CIMultiDict
from playwright.async_api import Error
from yarl import URL

from gatewright.core.browser import Write
from gatewright.core.errors import InputError
from gatewright.core.redaction import Redactor
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets.browser.bodies import decoded
from gatewright.targets.browser.faults import flow_failure
from gatewright.targets.browser.ledger import Ledger
from gatewright.targets.browser.login import read_login
from gatewright.targets.browser.recording import Exchange, Recording
from gatewright.targets.browser.rules import Rules
from gatewright.targets.browser.secrets import Secrets
from gatewright.targets.browser.settings import BrowserSettings
from gatewright.targets.browser.upstream import Reply

HOME = "https://shop.test"


def rules(**keys):
    section = Section.of({"browser": "f.py:f", "base_url": HOME} | keys, "suite", Path())
    return Rules(section, section.parse(BrowserSettings))


@pytest.mark.parametrize(
    "path", ["/delete", "/Delete/", "//delete", "/%64elete?a=1", "/x/../delete", "/delete;v"]
)
def test_a_held_address_is_held_in_every_spelling(path):
    held = rules(hold="GET /delete")
    assert all(held.changes_state(method, URL(HOME + path, encoded=True), {}) for method in ("GET", "HEAD"))
    assert not held.changes_state("GET", URL(f"{HOME}/deleted"), {})


def test_allow_is_for_its_own_host_and_yields_to_submit_and_hold():
    given = rules(allow="POST /api/*", submit="POST /api/buy", hold="/api/do?action=drop")
    sent = {
        f"{HOME}/api/search": True,
        f"{HOME}/api/do?action=list": True,
        f"{HOME}/api/do?page=1&action=drop": False,
        f"{HOME}/api/buy": False,
        f"{HOME}/api/%2e%2e/admin": False,
        f"{HOME}:8443/api/search": False,
        "https://other.test/api/search": False,
    }
    assert {url: given.allows("POST", URL(url, encoded=True)) for url in sent} == sent


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"submit": "button#post"}, "does not describe a request"),
        ({"allow": "POST /login", "base_url": None}, "would allow every site"),
        ({"base_url": "shop.test"}, "is not a URL"),
    ],
)
def test_a_mistaken_rule_is_refused(keys, problem):
    with pytest.raises(InputError, match=problem):
        rules(**keys)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([f"{HOME}/buy", f"{HOME}/log", "https://other.test/buy"])), st.booleans())
def test_a_trial_sends_its_submit_at_most_once_and_only_when_live(urls, live):
    bounds = {"mode": "live", "live": {"allow_hosts": "shop.test", "verify": "f.py:v"}} if live else {}
    ledger = Ledger(rules(submit="POST /buy", **bounds), live=live)
    sent = [url for url in urls if ledger.admit(Write("POST", url), URL(url))]
    assert sent == ([f"{HOME}/buy"] if live and f"{HOME}/buy" in urls else [])


def test_bodies_become_data():
    form = "application/x-www-form-urlencoded"
    assert decoded(b"a=1&a=%C3%A9&b=", form) == {"a": ["1", "é"], "b": ""}
    assert decoded(b'{"a": 1}', "text/plain") == {"a": 1}
    part = '--x\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n{}\r\n'.format
    body = part("text", "", "é") + part("photo", '; filename="a.png"', "123") + "--x--\r\n"
    fields = decoded(body.encode(), "multipart/form-data; boundary=x")
    assert fields == {"text": "é", "photo": {"file": "a.png", "bytes": 3}}


def test_secrets_are_learnt_and_ordinary_words_are_not():
    environment = Environment()
    environment.conceal(HOME)
    secrets = Secrets(environment, HOME)
    headers = CIMultiDict({"Cookie": "theme=darkblue; id=abc12345", "Authorization": "Bearer qwe12345"})
    page = """<meta name="csrf-token" content="zxc12345"><script>let cfg = {authToken: 'rty12345'}</script>"""
    secrets.from_message(URL(f"{HOME}/?access_token=uio12345&q=fair2026"), headers, page)
    text = f"{HOME} darkblue fair2026 abc12345 qwe12345 zxc12345 rty12345 uio12345"
    assert secrets.redactor().text(text) == f"{HOME} darkblue fair2026" + " REDACTED" * 5


def test_a_flows_error_is_one_line_without_what_it_typed():
    log = 'Call log:\n  - fill("hunter2")\n  - element is not enabled\n  - element is not enabled\n'
    failure = flow_failure(Error(f"Page.fill: Timeout.\n{log}"), [])
    assert failure.message == 'Page.fill: Timeout: fill("[REDACTED]"); element is not enabled'


def test_a_recording_keeps_bytes_and_refuses_damaged_ones(tmp_path):
    asked, picture, plain = Write("GET", HOME), b"\x89PNG\xff", Redactor({})
    recording = Recording(path := tmp_path / "site.json", fresh=True)
    recording.add("a", [Exchange(asked, Reply(200, body=picture), "")], plain)
    recording.save()
    assert Recording(path, fresh=False).player("a")(asked, plain).body == picture
    path.write_text(path.read_text().replace("iVBOR", "!"))
    with pytest.raises(InputError, match="not a recording"):
        Recording(path, fresh=False)


@pytest.mark.parametrize("text", ["", "[]", "{", json.dumps({"cookies": [{"name": "a"}]})])
def test_a_broken_login_or_recording_is_refused_and_left_alone(tmp_path, text):
    (path := tmp_path / "file.json").write_text(text)
    with pytest.raises(InputError, match="not a storage state"):
        read_login(Section.of("file.json", "suite", tmp_path), Environment(), required=True)
    with pytest.raises(InputError, match="not a recording"):
        Recording(path, fresh=True)
