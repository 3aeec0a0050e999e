"""What a release does and refuses, behind a real nginx."""

import socket

import pytest

from gatewright.core.errors import EvidenceError, InputError
from tests.support.releases import APP, get
from tests.support.repository import git
from tests.support.waiting import wait_for


def test_only_a_change_is_released_and_the_tag_holds_the_notes(released):
    released.repository.commit({"README.md": "Words"})
    assert released.release().services == {}
    released.commit("two")
    notes = released.repository.git("tag", "--list", "--format=%(contents)", released.release().tag)
    assert ("Say two" in notes, "Say one" in notes, "app: tests passed" in notes) == (True, False, True)


@pytest.mark.parametrize("name", ["app/server.py", "app/new.py"])
def test_a_dirty_tree_is_refused(deployment, name):
    deployment.commit("one")
    deployment.project.write(name, "edited")
    with pytest.raises(InputError, match=f"not clean: {name}"):
        deployment.release()


def test_a_build_may_not_edit_the_commit(deployment):
    deployment.config["services"]["app"]["build"] = "echo >>server.py"
    deployment.commit("one")
    with pytest.raises(InputError, match="has changed during"):
        deployment.release()
    assert deployment.running == []


def test_failed_tests_stop_it_and_passed_ones_are_not_run_again(deployment):
    deployment.commit("")
    assert (deployment.refusal().exit_code, deployment.running) == (1, [])
    deployment.commit("one")
    deployment.release(preview=True)
    deployment.release()
    assert deployment.said.count("Testing app") == 2


def test_a_dry_run_and_a_preview_do_not_switch(released):
    released.commit("two")
    assert (released.release(dry_run=True).services["app"].colour, released.running) == ("blue", ["green"])
    released.release(preview=True)
    assert (get(released.ports["BLUE"]), released.served, len(released.tags)) == ("two", "one", 1)
    released.commit("three")
    released.release()
    assert released.served == "three"


def test_after_a_rollback_changes_count_from_what_is_live(released):
    released.commit("two")
    released.release()
    with released.traffic():
        released.release(rollback=True)
    assert (released.served, released.running) == ("one", ["green"])
    with pytest.raises(InputError, match="no earlier release"):
        released.release(rollback=True)
    released.repository.commit({"README.md": "Words"})
    released.release()
    assert released.served == "two"


def test_an_older_commit_does_not_replace_a_newer(released):
    released.commit("two")
    released.release()
    released.repository.git("switch", "--detach", "HEAD~")
    with pytest.raises(InputError, match="older than"):
        released.release()


RESTART_GREEN = """
export GATEWRIGHT_RELEASE=$(ls "$SITE/builds" -tr | head -1) GATEWRIGHT_PORT=$GREEN_PORT
kill $(cat "$SITE/green.pid"); sleep 0.2
python3 "$SITE/builds/$GATEWRIGHT_RELEASE/server.py" & echo $! >"$SITE/green.pid"
"""


@pytest.mark.parametrize("also", ['kill $(cat "$SITE/green.pid")', RESTART_GREEN], ids=["stop", "restart"])
def test_a_start_that_touches_the_live_colour_fails(released, also):
    released.app["start"] += f'if [ "$GATEWRIGHT_COLOUR" = blue ]; then {also}\nfi'
    released.commit("two")
    assert "live green was touched" in released.refusal().problem
    wait_for(lambda: released.served == "one")
    assert (released.running, len(released.tags)) == (["green"], 1)


def test_a_colour_must_be_the_release_that_was_asked_for(released):
    released.settings["ready_timeout"] = 3
    released.commit("two", APP.replace('os.environ["GATEWRIGHT_RELEASE"]', '"ok"'))
    assert "does not hold $GATEWRIGHT_RELEASE" in released.refusal().problem


def test_a_reload_that_does_nothing_is_no_switch(released):
    released.settings["ready_timeout"] = 3
    nginx = released.settings["nginx"]
    nginx["reload"] = f'grep -q backup "$SITE/app.upstream" || {nginx["reload"]}'
    released.commit("two")
    assert "kept its old workers" in released.refusal().problem
    assert (released.served, released.running) == ("one", ["green"])


def test_the_colour_that_nginx_serves_is_not_stopped_for_a_stale_file(released):
    (released.site / "app.upstream").write_text(f"server 127.0.0.1:{released.ports['BLUE']};")
    released.commit("two")
    assert (released.refusal().exit_code, released.served) == (3, "one")


def test_the_old_colour_outlives_a_request_that_outlasts_the_drain(released):
    released.settings["drain_timeout"] = 0.3
    released.commit("two")
    with socket.create_connection(("127.0.0.1", released.ports["NGINX"])) as client:
        client.sendall(b"GET / HTTP/1.0\r\n")
        released.release()
        assert released.running == ["blue", "green"]
        released.commit("three")
        assert "may still have requests" in released.refusal().problem
        client.sendall(b"\r\n")
        assert client.makefile("rb").read().endswith(b"one")


def test_services_switch_back_together(deployment):
    site, ports, config = deployment.site, deployment.ports, deployment.config
    (site / "api.upstream").write_text(f"server 127.0.0.1:{ports['API_BLUE']};")
    text = (site / "nginx.conf").read_text()
    text = text.replace("upstream app", "upstream api { include api.upstream; } upstream app")
    (site / "nginx.conf").write_text(
        text.replace("location /", "location /api/ { proxy_pass http://api/; } location /")
    )
    api = {
        key: value.replace('"$SITE/$GATEWRIGHT_C', '"$SITE/api-$GATEWRIGHT_C')
        for key, value in deployment.app.items()
    }
    api |= {"blue": "127.0.0.1:${API_BLUE_PORT}", "green": "127.0.0.1:${API_GREEN_PORT}", "package": "true"}
    api |= {
        "upstream": "${SITE}/api.upstream",
        "url": api["url"].replace("/h", "/api/h"),
        "health": "/health",
    }
    config["services"]["api"] = {"paths": ["app/"], "needs": ["app"], "release": api}
    deployment.commit("one")
    deployment.release()
    api["url"] = api["url"].replace("/api/health", "/api/")
    deployment.commit("two")
    assert "does not serve api's blue" in deployment.refusal().problem
    assert (deployment.served, get(ports["NGINX"], "/api/"), len(deployment.tags)) == ("one", "one", 1)


@pytest.mark.parametrize(("output", "count", "code"), [("right", 100, 0), ("wrong", 100, 1), ("right", 1, 3)])
def test_the_canary_decides(released, output, count, code):
    log = released.site / "answers.jsonl"
    released.project.suite(candidate={"command": "cat"}, monitor={"file": str(log)})
    record = f'{{"id": "&", "output": "{output}", "expected": "right", "release": "\'$GATEWRIGHT_RELEASE\'"}}'
    released.app["check"] = f"seq {count} | sed 's/.*/{record}/' >{log}"
    released.settings["canary"] = {"suite": "gatewright.yaml", "wait": 0.1}
    released.commit("two")
    ran = released.cli()
    assert (ran.code, released.served) == (code, "one" if code else "two"), ran.printed


def test_a_tag_that_could_not_be_pushed_is_pushed_by_the_next_call(released, tmp_path_factory):
    released.repository.git("remote", "add", "origin", remote := tmp_path_factory.mktemp("remote"))
    released.commit("two")
    with pytest.raises(EvidenceError, match="is live, but its tag"):
        released.release()
    git(remote, "init", "--bare")
    assert released.release().services == {}
    assert git(remote, "tag") == released.journal["releases"][-1]["tag"]


@pytest.mark.parametrize(
    ("key", "value", "problem"),
    [
        ("upstream", "app.upstream", "inside the checkout"),
        ("upstream", "${SITE}/nginx.conf", "does not name the live colour"),
        ("blue", "8001", "host:port"),
        ("blue", "localhost:${GREEN_PORT}", "also app's `blue`"),
        ("url", "/health", "Write a URL"),
        ("strat", "true", "Did you mean 'start'"),
    ],
)
def test_bad_settings_are_named(deployment, key, value, problem):
    deployment.app[key] = value
    deployment.commit("one")
    with pytest.raises(InputError, match=problem):
        deployment.release()
