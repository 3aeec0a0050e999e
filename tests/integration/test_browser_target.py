"""The browser target in real Chromium, against a site that logs what reaches it."""

import json
import os
import shutil
import signal
import ssl
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import psutil
import pytest
import trustme
from aiohttp import web

from tests.support.hostile_site import CSRF, PASSWORD, SESSION, TOKEN, WAYS, hostile_site
from tests.support.parts import require
from tests.support.waiting import wait_for

FLOWS = f"""
import asyncio

async def way(page, input):
    if input == "api":
        return (await page.request.post("/write/api")).status
    await page.goto("/way/" + input, wait_until="commit")

async def post(page, input):
    await page.goto("/compose")
    if await page.locator("[type=password]").count():
        await page.fill("[type=password]", {PASSWORD!r})
        await page.click("button")
    await page.wait_for_selector("#ready")
    if input == "stray":
        await page.goto("/never-seen")
    await page.fill("textarea", input)
    await page.named("post").click()

async def verify(page, input):
    await page.goto("/posts")
    return input in await page.inner_text("body")

async def chat(page, input):
    await page.goto("/plain")
    return await page.evaluate('''() => new Promise(done => {{
        const socket = new WebSocket("/feed");
        socket.onopen = () => socket.send("hello");
        socket.onmessage = event => fetch("/posts", {{method: "POST"}}).then(() => done(event.data));
    }})''')

async def locked(page, input):
    await page.set_content("<input type=password disabled>")
    await page.fill("input", {PASSWORD!r}, timeout=2000)

async def keep(page, input):
    await page.goto("/keeping")
    await page.click("button")

async def hang(page, input):
    await page.goto("/plain")
    await asyncio.sleep(600)
"""
POSTING = {"allow": "POST /login", "submit": "POST /posts", "selectors": {"post": "#post"}}
SAYS_EXPECTED = [{"equals": "{{ expected }}", "path": "submit.body.text"}]
LIVE = {"allow_hosts": ["127.0.0.1"], "verify": "flows.py:verify", "pace": 0}


@pytest.fixture
def site():
    require(shutil.which("chromium"), "chromium is not on PATH")
    with hostile_site() as site:
        yield site


def suite(project, url, cases=1, flow="post", checks=SAYS_EXPECTED, top=None, **target):
    project.write("flows.py", FLOWS)
    target = {"browser": f"flows.py:{flow}", "base_url": url, "action_timeout": 30} | POSTING | target
    return project.suite(cases, candidate=target, checks=checks, **{"concurrency": 3} | (top or {}))


def logged_in(project):
    cookie = {"name": "sid", "value": SESSION, "domain": "127.0.0.1", "path": "/"}
    return project.write("login.json", json.dumps({"cookies": [cookie]})).name


def leaks(*folders):
    files = [file for folder in folders for file in (folder, *folder.rglob("*")) if file.is_file()]
    contents = [file.read_bytes() for file in files]
    for archive in (ZipFile(file) for file in files if file.suffix == ".zip"):
        contents += map(archive.read, archive.namelist())
    return [
        secret for secret in (SESSION, CSRF, TOKEN, PASSWORD) if any(secret.encode() in c for c in contents)
    ]


def test_a_dry_run_holds_every_way_of_writing(project, site):
    cases = [{"id": way, "input": way, "expected": f"/write/{way}"} for way in (*WAYS, "udp", "api")]
    checks = [{"contains": "{{ expected }}", "path": "submit.url"}]
    held = {"hold": "/write/get-*", "submit": None}
    ran = suite(project, site.url, cases, "way", checks, **held).run()
    assert {trial["case_id"]: trial["error"] for trial in ran.trials if not trial["accepted"]} == {}
    assert (ran.code, len(ran.trials)) == (0, len(cases))
    assert [write for write in site.writes if write[0] != "OPTIONS"] == [("POST", "/login")]
    assert not site.heard_udp


def test_checks_see_the_submit_and_a_failure_is_captured_without_secrets(project, site):
    cases = [
        {"id": "good", "input": "a\nb", "expected": "a\nb"},
        {"id": "../bad", "input": "x", "expected": "y"},
    ]
    checks = [*SAYS_EXPECTED, {"name": "whole", "regex": "^c5rf", "path": "submit.body.csrf_token"}]
    ran = suite(project, site.url, cases, checks=checks).run()
    good, bad = sorted(ran.trials, key=lambda trial: not trial["accepted"])
    assert (ran.code, good["accepted"], bad["scores"]) == (1, True, {"equals": 0, "whole": 1})
    assert site.writes == [("POST", "/login")] * 2, "each trial starts logged out"
    assert good["browser"]["held"][0]["body"] == {"csrf_token": "[REDACTED]", "text": "a\nb"}
    assert (good["browser"]["evidence"], good["browser"]["screenshot"]) == ("dry-run", None)
    for kind, start in {"screenshot": b"\x89PNG", "trace": b"PK", "video": b"\x1aE\xdf\xa3"}.items():
        assert (ran.out / bad["browser"][kind]).read_bytes().startswith(start)
    assert b"#post" in ZipFile(ran.out / bad["browser"]["trace"]).read("trace.trace")
    assert leaks(ran.out, project.folder / ".gatewright") == []


def test_a_trial_that_passes_leaves_no_trace(project, site):
    with TemporaryDirectory() as scratch:  # short, since Chromium keeps a socket there
        ran = suite(project, site.url).cli("run", env={"TMPDIR": scratch})
        assert (ran.code, list(Path(scratch).iterdir())) == (0, [])


def test_a_renamed_button_fails_with_a_screenshot(project, site):
    site.button = "publish"
    ran = suite(project, site.url, login=logged_in(project), action_timeout=5).run()
    assert (ran.code, ran.trial["status"], ran.trial["browser"]["reached_submit"]) == (1, "error", False)
    assert "#post" in ran.trial["error"]
    assert (ran.out / ran.trial["browser"]["screenshot"]).is_file()
    assert (site.writes, leaks(ran.out)) == ([], [])


def test_a_flow_that_waits_for_a_held_login_is_told_so(project, site):
    fixtures = {"posts.html": {"url": "/bounce?then=/login"}}
    ran = suite(project, site.url, allow=[], action_timeout=5, fixtures=fixtures).run()
    assert ran.trial["error"].startswith(
        'Page.wait_for_selector: Timeout 5000ms exceeded: waiting for locator("#'
    )
    assert "POST /login was held: `allow` it" in ran.trial["error"]
    assert "POST /login was held" in project.cli("selectors", "--save").reason


def test_a_password_that_could_not_be_typed_is_not_kept(project, site):
    ran = suite(project, site.url, flow="locked").run()
    assert "Timeout" in ran.trial["error"] and ran.trial["browser"]["trace"]
    assert leaks(ran.out, project.folder / ".gatewright") == []


def test_an_allowed_websocket_is_real_and_another_write_is_not_the_named_submit(project, site):
    ran = suite(project, site.url, flow="chat", allow="WS /feed", submit="POST /buy", action_timeout=5).run()
    assert "never reached its submit (POST /buy)" in ran.trial["error"]
    assert ran.trial["browser"]["sent"][0]["body"] == "hello"
    assert [write["method"] for write in ran.trial["browser"]["held"]] == ["POST"]
    assert site.writes == []


def test_https_is_held_too_and_its_certificate_is_checked(project, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    cases = [{"id": way, "input": way} for way in ("fetch", "worker-websocket", "service-worker")]
    with hostile_site(tls) as site:
        checks = [{"contains": "/write/", "path": "submit.url"}]
        suite(project, site.url, cases[:1], "way", checks, {"retries": 0}, submit=None)
        untrusted = project.run()
        assert (untrusted.code, site.seen) == (3, [])
        assert "certificate" in untrusted.trial["error"]
        suite(project, site.url, cases, "way", checks, submit=None)
        ran = project.cli("run", env={"SSL_CERT_FILE": str(tmp_path / "ca.pem")})
    assert ([trial["error"] for trial in ran.trials], ran.code, site.writes) == ([None] * 3, 0, [])


def test_replay_needs_no_site_and_refuses_what_was_not_recorded(project):
    replay = {"mode": "replay", "recording": "site.json"}
    with hostile_site() as site:
        recorded = suite(project, site.url, **replay).run(record=True)
    assert (recorded.code, recorded.trial["browser"]["evidence"], site.posts) == (0, "dry-run", [])
    assert leaks(project.folder / "site.json") == []
    cases = [{"id": name, "input": name, "expected": name} for name in ("c0", "new", "stray")]
    trials = {trial["case_id"]: trial for trial in suite(project, site.url, cases, **replay).run().trials}
    assert {name: trial["accepted"] for name, trial in trials.items()} == {
        "c0": True,
        "new": True,
        "stray": False,
    }
    assert "/never-seen is not in the recording" in trials["stray"]["error"]
    assert trials["c0"]["browser"]["evidence"] == "replay"


def test_a_recording_loses_what_scripts_store_and_still_replays(project):
    replay = {"flow": "keep", "mode": "replay", "recording": "site.json", "checks": [{"contains": "/posts"}]}
    with hostile_site() as site:
        assert suite(project, site.url, **replay).run(record=True).code == 0
    assert leaks(project.folder / "site.json") == []
    assert "/posts?from=keeping" in (project.folder / "site.json").read_text()
    assert project.run().code == 0


def test_an_earlier_post_does_not_verify_a_submit_that_the_site_refused(project, site):
    site.on_post = lambda number, _: web.Response(status=500) if number == 2 else None
    live = {"mode": "live", "live": LIVE, "login": logged_in(project)}
    ran = suite(project, site.url, top={"repeats": 2}, **live).run(live=True)
    assert (ran.code, sorted(trial["browser"]["verified"] for trial in ran.trials)) == (1, [False, True])
    assert any("answered the submit with 500" in (trial["error"] or "") for trial in ran.trials)


def test_a_soak_is_paced_bounded_and_verified_and_repeats_nothing(project, site):
    times = []

    def drop_the_second(number, request):
        times.append(time.monotonic())
        if number == 2:
            request.transport.abort()
        if number == 3:
            site.posts[-1] = "lost"

    site.on_post = drop_the_second
    live = LIVE | {"max_actions": 3, "pace": 1}
    ran = suite(project, site.url, 4, mode="live", live=live, login=logged_in(project)).run(live=True)
    assert site.writes == [("POST", "/posts")] * 3
    assert min(times[1] - times[0], times[2] - times[1]) >= 1
    endings = {trial["error_category"]: trial for trial in ran.trials}
    assert endings.keys() == {None, "unreachable", "app_error", "over_budget"}
    assert [endings[each]["browser"]["verified"] for each in (None, "app_error")] == [True, False]
    assert "may have taken effect" in endings["unreachable"]["error"]
    assert "cannot be resumed" in project.run(live=True, resume="last").reason


@pytest.mark.parametrize("reply", [{"status": 429}, {"text": "<h1>Verify you are <b>human</b>"}])
def test_a_soak_stops_at_the_first_sign(project, site, reply):
    site.on_post = lambda *_: web.Response(content_type="text/html", **reply)
    top = {"measure_reliability": "status" in reply}
    ran = suite(project, site.url, 5, top=top, mode="live", live=LIVE, login=logged_in(project)).run(
        live=True
    )
    assert (ran.code, ran.result["status"], len(site.posts)) == (3, "BLOCKED_EXTERNAL", 1)
    assert site.seen[-1] == ("POST", "/posts")
    assert any(trial["browser"]["screenshot"] for trial in ran.trials)


def test_live_needs_the_flag_an_allowed_host_and_no_pull_request(project, site, monkeypatch):
    def refusal(flag=True, **target):
        ran = suite(project, site.url, mode="live", **target).run(live=flag)
        assert (ran.code, site.seen) == (2, [])
        return ran.reason

    assert "needs its hosts" in refusal()
    assert "needs the flag --live" in refusal(flag=False, live=LIVE)
    assert "not in `allow_hosts`" in refusal(live=LIVE | {"allow_hosts": ["localhost"]})
    event = project.write(
        "event.json", json.dumps({"pull_request": {"head": {"repo": {"full_name": "a/b"}}}})
    )
    github = {"ACTIONS": "true", "EVENT_NAME": "pull_request", "EVENT_PATH": event, "REPOSITORY": "a/b"}
    for name, value in github.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(value))
    assert "it is a pull request" in refusal(live=LIVE)


def test_a_browser_that_can_go_round_the_gateway_is_refused(project, site):
    script = project.write(
        "leaky",
        """
        #!/bin/bash
        for flag; do
          [[ $flag == --disable-features=* ]] && flag+=,WebRtcHideLocalIpsWithMdns
          [[ $flag == *webrtc* ]] || kept+=("$flag")
        done
        exec chromium "${kept[@]}" --allow-loopback-in-peer-connection
        """,
    )
    script.chmod(0o755)
    ran = suite(project, site.url, executable="leaky").run()
    assert (ran.code, site.seen) == (2, [])
    assert "WebRTC or WebTransport past its proxy" in ran.reason


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM], [signal.SIGINT] * 2, []], ids=str)
def test_no_process_outlives_a_run(project, site, signals):
    suite(project, site.url, 2, "hang", top={"timeout": 100 if signals else 6})
    with project.start("run", "--out", "out", start_new_session=True) as run:
        wait_for(lambda: site.seen)
        started = psutil.Process(run.pid).children(recursive=True)
        assert any("chrom" in each.name() for each in started if alive(each))
        for number in signals:
            os.killpg(run.pid, number)  # as a terminal does
            time.sleep(0.02)
        printed = run.communicate(timeout=100)[0]
    assert (run.returncode, "Traceback" in printed) == (130 if signals else 1, False), printed
    wait_for(lambda: not any(map(alive, started)))
    if not signals:
        assert len(list(project.folder.glob("out/captures/*/*/screenshot.png"))) == 2


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
