"""Selector checks and saved pages, in Chromium."""

import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from gatewright.experiment.run import RunOptions
from gatewright.experiment.selectors import SavingSelectorCheck, SelectorCheck
from tests.support.parts import require
from tests.support.project import Ran

SESSION, TYPED = "s3ss10n0123456789abcdef", "a draft that is private"
PAGE = f"""<!doctype html><title>Shop</title><link rel="stylesheet" href="/style.css">
<!-- built for {SESSION} --><a href="/out?id={SESSION}" onclick="leave()">Out</a>
<textarea>{TYPED}</textarea><button class="old">Buy</button><div id="host"></div>
<script>
  host.attachShadow({{mode: "open"}}).innerHTML = "<button>Pay</button>";
  fetch("/seen", {{method: "POST"}});
</script>"""


@pytest.fixture
def site():
    require(shutil.which("chromium"), "chromium is not on PATH")

    class Shop(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(f"{self.command} {self.path}")
            body = {"/": PAGE, "/style.css": ".old { display: none }"}.get(self.path)
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "text/css" if ".css" in self.path else "text/html")
            self.send_header("Set-Cookie", f"id={SESSION}")
            self.end_headers()
            self.wfile.write((body or "No such page").encode())

        def do_POST(self):
            self.do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def check(project, kind=SelectorCheck, **target):
    project.write("flow.py", "async def flow(page, input):\n    pass\n")
    project.suite(candidate={"browser": "flow.py:flow", **target})
    outcome = kind.of_file(project.folder / "gatewright.yaml", RunOptions()).run()
    return Ran(outcome.result.exit_code, outcome.folder)


def test_only_one_usable_element_passes_and_the_page_reaches_nothing(project, site):
    project.write(
        "page.html",
        f"""<meta http-equiv="refresh" content="0; url={site.url}/"><img src="{site.url}/i.png">
        <link rel="stylesheet" href="{site.url}/style.css"><iframe src="{site.url}/"></iframe>
        <button id="fine">Größe</button><button id="off" disabled>Off</button><p id="unseen" hidden>Hi</p>
        <a href="/a">Next</a><a href="/b" hidden>Next</a><noscript><b>On</b></noscript>
        <script>document.write("<b>Late</b>")</script>""",
    )
    faults = {
        "text=Größe": None,
        "#off": "matches an element that is disabled",
        "#unseen": "matches an element that is hidden",
        "a": 'matches 2 elements: <a> "Next" (usable); <a> "Next" (hidden)',
        "b": "matches nothing",
        "button[": "is not a valid selector",
    }
    ran = check(project, selectors={f"s{at}": each for at, each in enumerate(faults)}, fixtures="page.html")
    for trial, fault in zip(ran.trials, faults.values(), strict=True):
        assert fault in trial["error"] if fault else trial["accepted"]
    assert (ran.code, site.asked) == (1, [])


def test_a_saved_page_is_as_scripts_left_it_without_secrets(project, site):
    selectors = {"pay": "text=Pay", "buy": "text=Buy"}
    target = {"base_url": site.url, "selectors": selectors}
    ran = check(project, SavingSelectorCheck, fixtures={"shop.html": {"url": "/"}}, **target)
    assert [trial["accepted"] for trial in ran.trials] == [True, False]
    assert "hidden" in ran.trials[1]["error"]
    saved = (project.folder / "shop.html").read_text()
    assert [each for each in (SESSION, TYPED, "<script", "onclick", "<!--") if each in saved] == []
    assert "POST /seen" not in site.asked

    ran = check(project, SavingSelectorCheck, fixtures={"shop.html": {"url": "/gone"}}, **target)
    assert (ran.code, (project.folder / "shop.html").read_text()) == (3, saved)
    assert "HTTP 404" in ran.reason


@pytest.mark.parametrize(
    ("target", "said"),
    [
        ({"selectors": {}}, "no selectors"),
        ({"selectors": {"buy": None}}, "Put it in quotes"),
        ({"fixtures": None}, "no `fixtures`"),
        ({"fixtures": [{"page.html": 1}]}, "not the name of a file"),
        ({"fixtures": "gone.html"}, "no fixture gone.html"),
        ({"fixtures": {"page.html": ["buy"]}}, "'pay' is on no fixture"),
        ({"fixtures": {"page.html": ["bye"]}}, "Did you mean 'buy'"),
        ({"fixtures": {"page.html": {"selector": "buy"}}}, "unknown key 'selector'"),
    ],
)
def test_a_check_that_would_look_at_too_little_is_invalid(project, target, said):
    project.write("page.html", "<button>Buy</button>")
    ran = check(project, **{"selectors": {"buy": "button", "pay": "a"}, "fixtures": "page.html"} | target)
    assert ran.code == 2
    assert said in ran.reason
