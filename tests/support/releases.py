"""The blue-green example in a repository of its own, behind a real nginx."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil
import pytest
from ruamel.yaml import YAML

from gatewright.ci.pipeline import Pipeline
from gatewright.release.refusal import Refusal
from gatewright.release.releasing import Options, Releaser
from tests.support.parts import require
from tests.support.waiting import wait_for

EXAMPLE = Path(__file__).parents[2] / "examples" / "blue-green"
APP = (EXAMPLE / "app" / "server.py").read_text()


def free_ports(number):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(number)]
        return [each.getsockname()[1] for each in sockets]


def get(port, path="/"):
    """The reply's text, or what went wrong."""
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.read().decode() if reply.status == 200 else f"lost: HTTP {reply.status}"
    except (OSError, HTTPException) as error:
        return f"lost: {error!r}"
    finally:
        connection.close()


class Deployment:
    def __init__(self, repository, site, ports):
        self.repository, self.project, self.site, self.ports = repository, repository.project, site, ports
        self.config = YAML(typ="safe").load(EXAMPLE / "gatewright.ci.yaml")
        self.app, self.settings = self.config["services"]["app"]["release"], self.config["release"]
        self.said = []

    def commit(self, greeting, app=APP):
        """Also commits any change to `config`."""
        self.repository.pipeline(**self.config)
        return self.repository.commit({"app/server.py": app.replace("Hello", greeting)}, f"Say {greeting}")

    def release(self, **options):
        """In this process."""
        return Releaser(Pipeline.load(), Options(**options), self.said.append).run()

    def refusal(self, **options):
        with pytest.raises(Refusal) as refused:
            self.release(**options)
        return refused.value

    def cli(self, *arguments):
        return self.project.cli("release", *arguments, out=False)

    def kill(self, colour):
        psutil.Process(int((self.site / f"{colour}.pid").read_text())).kill()

    @property
    def served(self):
        return get(self.ports["NGINX"])

    @property
    def running(self):
        return [name.lower() for name in ("BLUE", "GREEN") if not get(self.ports[name]).startswith("lost")]

    @property
    def tags(self):
        return self.repository.git("tag").split()

    @property
    def journal(self):
        return json.loads((self.site / "releases" / "journal.json").read_text())

    @contextmanager
    def traffic(self, paths=("/", "/", "/slow", "/slow")):
        """Steady requests, some always in flight, of which none may be lost."""
        replies, done = [], threading.Event()

        def ask(path):
            while not done.wait(0.01):
                replies.append(get(self.ports["NGINX"], path))

        clients = [threading.Thread(target=ask, args=[path]) for path in paths]
        for client in clients:
            client.start()
        try:
            wait_for(lambda: replies)
            yield replies
        finally:
            done.set()
            for client in clients:
                client.join()
        assert [reply for reply in replies if reply.startswith("lost")] == []


@pytest.fixture
def deployment(repository, tmp_path_factory, monkeypatch):
    """nginx runs, and nothing has been released."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin")
    require(shutil.which("nginx"), "nginx is not installed")
    site = tmp_path_factory.mktemp("site")
    ports = dict(zip(("NGINX", "BLUE", "GREEN", "API_BLUE", "API_GREEN"), free_ports(5), strict=True))
    variables = {f"{name}_PORT": port for name, port in ports.items()} | {"SITE": site, "WATCH": 0.05}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    repository.project.write(".gitignore", "out*/\n__pycache__/\n")
    subprocess.run([EXAMPLE / "start-nginx.sh"], check=True)
    wait_for((site / "nginx.pid").exists)
    yield Deployment(repository, site, ports)
    for file in site.glob("*.pid"):
        with suppress(psutil.Error, ValueError):
            if str(site) in " ".join((process := psutil.Process(int(file.read_text()))).cmdline()):
                process.terminate()


@pytest.fixture
def released(deployment):
    """Green serves "one"."""
    deployment.commit("one")
    deployment.release()
    return deployment
