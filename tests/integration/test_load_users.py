import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatewright.core.errors import EvidenceError, InputError
from gatewright.load import users as users_module
from gatewright.load.app_tools import app_tools, validate_app_tools
from gatewright.load.user_journal import Entry, Journal
from gatewright.load.user_secrets import credentials_in
from gatewright.load.users import LoadUsers
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets.base import Host
from tests.support.server_process import free_port

MCP_SERVER = str(Path(__file__).parents[1] / "support" / "mcp_server.py")
# An account is a file, which only its own token removes.
ACCOUNTS = """
import asyncio, os, time
from pathlib import Path
import gatewright

def accounts(): return Path(os.environ["ACCOUNTS_URL"].removeprefix("file://"))

@gatewright.effect("sign-up")
def create(index, name):
    (accounts() / name).touch()
    if str(index) == os.environ.get("FAIL_AT"): raise RuntimeError("no room after canary-token-0")
    if str(index) == os.environ.get("SLOW_AT"): time.sleep(float(os.environ.get("SLOW_S", 600)))
    return {"id": name, "token": f"canary-token-{index}"}

@gatewright.effect("close")
def remove(user):
    if os.environ.get("REFUSE"): raise RuntimeError(f"refused {user['token']}")
    assert user["token"] == f"canary-token-{user['index']}"
    (accounts() / user["id"]).unlink()

def remove_by_name(name): (accounts() / name).unlink()
def remove_by_id(id): (accounts() / id).unlink()
async def create_async(i): return create(i, f"u{i}")
async def remove_async(account): remove(account)
def create_bare(): return create(0, os.urandom(4).hex())
def create_many(count): ...
def create_text(): return "canary-token-0"
async def hang(user): await asyncio.sleep(600)
"""
RUN = """
import asyncio, sys
from pathlib import Path
from gatewright.load.users import LoadUsers
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets.base import Host

async def main():
    host = Host(Environment(), None)
    users = {"count": 3, "setup": "users.py:create", "teardown": sys.argv[1]}
    suite = Section.of({"candidate": {"http": "${BASE_URL}"}, "users": users}, "", Path(), host.environment)
    async with LoadUsers(suite["users"], host, Path(".gatewright")):
        print("made", flush=True)
        await asyncio.sleep(600)
asyncio.run(main())
"""


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.host = Host(Environment(), None)
        self.children = []

    def section(self, key, raw):
        suite = {"candidate": {"http": "${BASE_URL}"}, key: raw}
        return Section.of(suite, "suite", self.folder, self.host.environment)[key]

    def users(self, setup="users.py:create", teardown="users.py:remove", count=3):
        section = self.section("users", {"count": count, "setup": setup, "teardown": teardown})
        return LoadUsers(section, self.host, self.folder / ".gatewright")

    def run(self, **settings):
        async def use():
            async with users as made:
                self.made, self.during = made, self.accounts
            return users

        users = self.users(**settings)
        return asyncio.run(use())

    def start(self, teardown="users.py:remove", **variables):
        command = [sys.executable, "-c", RUN, teardown]
        child = subprocess.Popen(command, cwd=self.folder, env=os.environ | variables, stdout=subprocess.PIPE)
        self.children.append(child)
        if not variables:
            assert child.stdout.readline() == b"made\n"
        return child

    def wait_for(self, accounts):
        deadline = time.monotonic() + 60
        while len(self.accounts) < accounts:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    @property
    def accounts(self):
        return sorted(path.name for path in (self.folder / "accounts").iterdir())

    @property
    def kept_files(self):
        return [*self.folder.glob(".gatewright/users/*"), *self.folder.glob("tmp/*")]


def kill(child):
    child.send_signal(signal.SIGKILL)
    child.communicate()


@pytest.fixture
def site(tmp_path, monkeypatch):
    for name in ("accounts", "tmp"):
        (tmp_path / name).mkdir()
    (tmp_path / "users.py").write_text(ACCOUNTS)
    monkeypatch.setenv("ACCOUNTS_URL", f"file://{tmp_path}/accounts")
    monkeypatch.setenv("BASE_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    site = Site(tmp_path)
    yield site
    site.host.executor.close()
    for child in site.children:
        child.kill()
        child.wait()


@pytest.mark.parametrize(
    ("setup", "teardown"),
    [("create", "remove"), ("create_async", "remove_async"), ("create_bare", "remove_by_id")],
)
def test_functions_act_although_they_are_marked_as_effects(site, setup, teardown):
    users = site.run(setup=f"users.py:{setup}", teardown=f"users.py:{teardown}")
    assert site.during == sorted(user["id"] for user in site.made)
    assert [user["index"] for user in site.made] == [0, 1, 2]
    assert (site.accounts, site.kept_files, users.notes, users.left_behind) == ([], [], [], [])
    assert site.host.environment.redactor().text("canary-token-0") == "[REDACTED]"


def test_commands_get_json_and_variables_and_are_not_marked_as_an_evaluation(site):
    setup = """touch accounts/$GATEWRIGHT_USER_NAME; echo chatter
        echo '{"id": "'$GATEWRIGHT_USER_NAME'", "eval": "'$GATEWRIGHT_EVAL'", "given": '$(cat)'}'"""
    site.run(setup=setup, teardown="cat >> removed && rm accounts/$GATEWRIGHT_USER_ID")
    assert (len(site.during), site.accounts) == (3, [])
    assert (site.made[1]["eval"], site.made[1]["given"]) == ("", {"index": 1, "name": site.during[1]})
    assert list(map(json.loads, (site.folder / "removed").read_text().splitlines())) == site.made


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"setup": "users.py:craete"}, "Did you mean 'create'"),
        ({"setup": "users.py:create_many"}, "one user a call"),
        ({"teardown": "absent.py:remove"}, "there is no file"),
        ({"teardown": "no-such-program --all"}, "was not found"),
        ({"count": 0}, "cannot be 0"),
    ],
)
def test_bad_settings_are_refused_at_once(site, settings, message):
    with pytest.raises(InputError, match=message):
        site.users(**settings)


def test_a_failed_setup_removes_the_users_so_far_and_the_half_made_one(site, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "2")
    with pytest.raises(EvidenceError, match=r"user 2 could not be made: .*no room after \[REDACTED\]"):
        site.run(teardown="users.py:remove_by_name")
    assert (site.accounts, site.kept_files) == ([], [])


def test_a_half_made_user_is_named_and_no_command_runs_without_its_id(site, monkeypatch):
    monkeypatch.setenv("FAIL_AT", "1")
    with pytest.raises(EvidenceError) as raised:
        site.run(teardown="echo name=$GATEWRIGHT_USER_ID >> calls; rm accounts/$GATEWRIGHT_USER_ID")
    (half_made,) = site.accounts
    assert f"{half_made} may exist" in raised.value.fix
    assert len((site.folder / "calls").read_text().splitlines()) == 1


@pytest.mark.parametrize("setup", ["users.py:create_text", "echo canary-token-0"])
def test_what_is_no_mapping_is_refused_and_not_shown(site, setup):
    with pytest.raises(EvidenceError, match="must return a mapping") as raised:
        site.run(setup=setup)
    assert "canary" not in str(raised.value)


def test_a_cancelled_setup_waits_for_the_user_that_is_being_made(site, monkeypatch):
    monkeypatch.setenv("SLOW_AT", "1")
    monkeypatch.setenv("SLOW_S", "0.5")

    async def interrupt():
        entering = asyncio.create_task(site.users(count=50).__aenter__())
        await asyncio.to_thread(site.wait_for, 2)
        entering.cancel()
        await entering

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupt())
    assert (site.accounts, site.kept_files) == ([], [])


def test_steps_have_deadlines(site, monkeypatch):
    monkeypatch.setattr(users_module, "STEP_SECONDS", 0.5)
    (sentence,) = site.run(teardown="users.py:hang", count=7).left_behind
    assert "and 2 more (no answer within 0.5 s)" in sentence
    with pytest.raises(EvidenceError, match="no answer within"):
        site.run(setup="sleep 600")


def test_users_that_could_not_be_removed_are_reported_and_tried_again(site, monkeypatch):
    monkeypatch.setenv("REFUSE", "1")
    (sentence,) = site.run().left_behind
    assert "refused [REDACTED]" in sentence
    assert all(name in sentence for name in site.during)
    monkeypatch.delenv("REFUSE")
    assert site.run().notes == ["Removed the test users that an earlier run left: 3."]
    assert (site.accounts, site.kept_files) == ([], [])


def test_a_live_run_keeps_its_users_and_a_killed_one_loses_them(site):
    child = site.start()
    theirs = site.accounts
    assert (site.run().notes, site.accounts) == ([], theirs)

    kill(child)
    assert site.kept_files
    assert not any(b"canary" in file.read_bytes() for file in site.kept_files)
    assert site.run().notes == ["Removed the test users that an earlier run left: 3."]
    assert (site.accounts, site.kept_files) == ([], [])


def test_a_kill_during_setup_leaves_nobody_either(site):
    child = site.start("users.py:remove_by_name", SLOW_AT="1")
    site.wait_for(2)
    kill(child)
    site.run(teardown="users.py:remove_by_name")
    assert (site.accounts, site.kept_files) == ([], [])


def test_without_the_key_teardown_still_gets_the_id(site):
    kill(site.start("users.py:remove_by_id"))
    next(site.folder.glob("tmp/*.key")).unlink()
    site.run(teardown="users.py:remove_by_id")
    assert site.accounts == []


@pytest.mark.parametrize("variable", ["BASE_URL", "ACCOUNTS_URL"])
def test_leftovers_wait_for_a_run_in_their_own_environment(site, monkeypatch, variable):
    kill(site.start())
    left = site.accounts
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv(variable, f"file://{site.folder}/tmp")
        (sentence,) = site.run().left_behind
    assert ("another environment" in sentence, site.accounts) == (True, left)
    site.run()
    assert site.accounts == []


def test_a_damaged_journal_is_reported_and_stops_nothing(site):
    (site.folder / ".gatewright/users").mkdir(parents=True)
    (site.folder / ".gatewright/users/abcd.db").write_text("not a database" * 100)
    (sentence,) = site.run().left_behind
    assert "gatewright-abcd-*" in sentence


def test_credentials_are_found_by_name_or_look_at_any_depth():
    user = {
        "id": "0f8fad5b-d9cb-469f-a165-70867728950e",
        "plan": "free",
        "accessToken": "abcd",
        "pat": "0123456789abcdef",
        "auth": {"headers": ["Bearer wxyz5678"]},
        "session_id": 4711,
    }
    found = {"abcd", "0123456789abcdef", "Bearer wxyz5678", "wxyz5678", "4711"}
    assert set(credentials_in(user, "")) == found


@given(st.dictionaries(st.text(), st.text() | st.integers() | st.lists(st.text())))
def test_a_journal_gives_back_any_user(user):
    with tempfile.TemporaryDirectory() as folder:
        first, entry = Journal.begin(Path(folder), {}), Entry("name", user, confirmed=True)
        first.write(entry)
        first.close()
        second = Journal.abandoned(first.path)
        entries = list(second.entries())
        second.strike(entry)
        second.close()
    assert entries == [entry]


def test_tools_come_from_a_list_or_an_mcp_server(site):
    def tools(raw):
        validate_app_tools(site.section("tools", raw), site.host)
        return asyncio.run(app_tools(site.section("tools", raw), site.host))

    assert tools(["a", "b", "a"]) == ["a", "b"]
    assert tools({"mcp": [sys.executable, MCP_SERVER]}) == ["echo", "add", "whoami"]
    with pytest.raises(EvidenceError, match="could not be listed"):
        tools({"mcp": f"http://127.0.0.1:{free_port()}/mcp"})


@pytest.mark.parametrize(
    "raw",
    [[], [""], [{"name": "a"}], {}, {"mpc": "x"}, {"mcp": "no-such-program"}, {"mcp": "ls", "tool": "a"}],
)
def test_bad_tools_are_refused(site, raw):
    with pytest.raises(InputError):
        validate_app_tools(site.section("tools", raw), site.host)
