"""Releases behind a real nginx, under steady requests."""

import json
import signal

import pytest

from tests.support.releases import APP
from tests.support.repository import git
from tests.support.waiting import wait_for


def test_ten_releases_drop_no_request(released):
    with released.traffic() as replies:
        for number in range(10):
            commit = released.commit(f"v{number}")
            ran = released.cli("--json")
            assert ran.code == 0, ran.printed
            tag = json.loads(ran.printed[ran.printed.index("{") :])["tag"]
            assert released.repository.git("rev-parse", f"{tag}^{{commit}}") == commit
            assert (released.served, released.running) == (f"v{number}", [("blue", "green")[number % 2]])
    assert set(replies) == {"one", *(f"v{number}" for number in range(10))}
    assert len(released.tags) == 11


def test_an_unhealthy_colour_is_never_served(released):
    released.settings["ready_timeout"] = 3
    released.commit("two", APP.replace("send_response(200)", "send_response(500)"))
    with released.traffic() as replies:
        ran = released.cli()
    assert (ran.code, set(replies), released.running, len(released.tags)) == (1, {"one"}, ["green"], 1)
    assert "blue is not healthy: it answers with HTTP 500" in ran.printed


def test_a_colour_that_dies_after_the_switch_gives_way_to_the_old_one(released):
    released.settings["watch"] = 60
    released.commit("two")
    with released.traffic(["/"]) as replies, released.project.start("release") as release:
        wait_for(lambda: "two" in replies)
        released.kill("blue")
        printed = release.communicate(timeout=120)[0]
    assert (release.returncode, released.served, len(released.tags)) == (1, "one", 1), printed
    assert (released.site / "app.upstream").read_text() == f"server 127.0.0.1:{released.ports['GREEN']};\n"


def kill_after(command, call):
    """The command, which on its nth call kills the release and then goes on alone."""
    count = 'echo >>"$SITE/calls"; if [ $(wc -l <"$SITE/calls") = %d ]; then kill -9 $PPID; sleep 0.5; fi; '
    return count % call + command


@pytest.mark.parametrize(
    ("step", "call", "serves"),
    [("start", 1, "one"), ("test", 2, "one"), ("reload", 1, "one"), ("reload", 2, "one"), ("stop", 2, "two")],
)
def test_a_killed_release_is_recovered_from_another_checkout(released, tmp_path_factory, step, call, serves):
    commands = released.app if step in released.app else released.settings["nginx"]
    commands[step] = kill_after(commands[step], call)
    released.commit("two")
    with released.traffic():
        assert released.cli().code == -signal.SIGKILL
        git(fresh := tmp_path_factory.mktemp("fresh"), "clone", released.project.folder, ".")
        # A dirty tree ends the call after the recovery.
        (fresh / "stray").touch()
        ran = released.cli("--config", fresh / "gatewright.ci.yaml")
        assert (ran.code, released.served, released.journal["attempt"]) == (2, serves, None), ran.printed
        assert (len(released.running), len(released.tags)) == (1, 1 + (serves == "two"))
        released.release()
    assert (released.served, released.running, len(released.tags)) == ("two", ["blue"], 2)


@pytest.mark.parametrize("call", [1, 2])
def test_a_rollback_that_is_killed_and_called_again_goes_back_one_release(released, call):
    for greeting in ("two", "three"):
        released.commit(greeting)
        released.release()
    released.app["stop"] = kill_after(released.app["stop"], call)
    released.repository.pipeline(**released.config)
    assert released.cli("--rollback").code == -signal.SIGKILL
    released.release(rollback=True)
    assert (released.served, released.running) == ("two", ["blue"])


def test_one_release_at_a_time_and_an_interrupt_switches_back(released):
    released.settings["watch"] = 60
    released.commit("two")
    with released.traffic() as replies, released.project.start("release") as first:
        wait_for(lambda: "two" in replies)
        second = released.cli()
        first.terminate()
        first.communicate(timeout=120)
    assert (second.code, "another release is running" in second.printed) == (3, True)
    assert (first.returncode, released.served, released.running) == (130, "one", ["green"])
