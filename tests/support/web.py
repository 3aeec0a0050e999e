"""A project's site, served from this process on a real loopback socket."""

import re
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import Thread

import httpx
import pytest

from gatewright.experiment.workspace import Workspace
from gatewright.store.tokens import ROLES, Tokens

PEOPLE = {"owner": ROLES, "ana": ["review"], "ben": ["review"], "reader": ["read"], "app": ["ingest"]}


@dataclass
class Served:
    """`tokens` has a secret for each of `PEOPLE`."""

    url: str
    site: object
    app: object
    tokens: dict
    _cleanup: ExitStack

    def link(self, who="owner", path="/"):
        """For a browser."""
        return f"{self.url}{path}{'&' if '?' in path else '?'}token={self.tokens[who]}"

    def client(self, who="owner"):
        """With that person's bearer token, or for None without any."""
        headers = {"Authorization": f"Bearer {self.tokens[who]}"} if who else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)
        return self._cleanup.enter_context(client)


@contextmanager
def _running(app):
    from gatewright.web.server import listen, server_for

    with listen("127.0.0.1", 0) as listener:
        server = server_for(app)
        thread = Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(60)


@pytest.fixture
def serve_site(project, open_desk):
    """Call it once the suite is written. Without a gatewright.yaml, the site has no suite."""
    from gatewright.web.app import create_app
    from gatewright.web.site import Site

    with ExitStack() as cleanup:

        def served(db=None, hosts=()):
            workspace = cleanup.enter_context(Workspace(project.folder, db))
            desk = open_desk(db) if (project.folder / "gatewright.yaml").exists() else None
            site = Site(workspace, workspace.database, desk and desk.suite, desk)
            tokens = {name: Tokens(site.database).add(name, roles) for name, roles in PEOPLE.items()}
            app = create_app(site, hosts=hosts)
            return Served(cleanup.enter_context(_running(app)), site, app, tokens, cleanup)

        yield served


@contextmanager
def serving(project, *arguments):
    """Yields the process, a client with its link's token, and what it printed up to the link."""
    with project.start("serve", "--port", 0, *arguments, env={"USER": "mia"}) as process:
        try:
            printed = ""
            while not (link := re.search(r"(http://127.0.0.1:\d+)/\?token=(\w+)", printed)):
                printed += (line := process.stdout.readline())
                assert line, printed
            with httpx.Client(
                base_url=link[1], params={"token": link[2]}, timeout=60, trust_env=False
            ) as client:
                yield process, client, printed
        finally:
            process.kill()


@pytest.fixture
def compared(project):
    """A stored run of six cases, whose candidate gets c0 and c1 wrong."""
    project.write("old.py", "def answer(input):\n    return input\n")
    project.write("new.py", "def answer(input):\n    return 'wrong' if input in ('q0', 'q1') else input\n")
    arms = {"baseline": {"python": "old.py:answer"}, "candidate": {"python": "new.py:answer"}}
    return project.suite(6, name="shop", **arms).run()


def post_draft(client, id="d1", **fields):
    return client.post("/api/drafts", json={"id": id, "input": "Is it in stock?", "output": "Yes."} | fields)
