"""A real Ray cluster of two nodes, in a network namespace that has only loopback.

Ray asks the network for its own address, so nothing that starts or joins it may run outside.
"""

import os
import secrets
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.project import GATEWRIGHT, Project
from tests.support.waiting import wait_for

RAY = str(Path(sys.executable).with_name("ray"))
ADDRESS = "127.0.0.1:6390"
NODE_SECRET = "only-the-nodes-know-7f3a91"
_NODE = "--node-ip-address=127.0.0.1 --object-store-memory=100000000 --disable-usage-stats --block"


def can_isolate():
    tools = all(map(shutil.which, ("unshare", "nsenter", "ip", RAY)))
    return tools and subprocess.run(["unshare", "-nm", "true"], capture_output=True).returncode == 0


@contextmanager
def loopback_only():
    """Gives the words that run a command in a new namespace."""
    hold = ["unshare", "-n", "sh", "-c", "ip link set lo up && echo up && exec cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"up\n"
        yield ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]


class Cluster(ExitStack):
    """The nodes cannot see `hidden`, as if they were other machines. Both can see `shared`."""

    def __enter__(self):
        super().__enter__()
        self.inside = self.enter_context(loopback_only())
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="ray", dir="/tmp")))
        self.hidden, self.shared, self.logs = (self.folder / name for name in ("hidden", "shared", "ray"))
        self.hidden.mkdir()
        self.shared.mkdir()
        self.token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        # Without this file a head probes the clouds' metadata hosts, even with usage statistics off.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        return self

    def start_head(self, **variables):
        options = ["--head", "--port=6390", "--include-dashboard=false", f"--temp-dir={self.logs}"]
        return self._start("head", options, variables)

    def start_node(self, name, **variables):
        return self._start(name, [f"--address={ADDRESS}"], variables)

    def project(self, name):
        (self.hidden / name).mkdir()
        return ProjectBeside(self, self.hidden / name)

    def _start(self, name, options, variables):
        prepare = 'mount -t tmpfs none "$0" && ulimit -Sn 1024 && exec "$@"'
        hide = ["unshare", "-m", "sh", "-c", prepare, self.hidden]
        command = [*self.inside, *hide, RAY, "start", *options, *_NODE.split(), "--num-cpus=1"]
        quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": "", "HOME": str(self.folder)}
        own = {"NODE": name, "NODE_SECRET": NODE_SECRET, "PYTHONUNBUFFERED": "1", "TMPDIR": str(self.shared)}
        # Or a node that is told to end waits half a minute for its workers.
        own["RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"] = "0"
        log = self.folder / f"{name}.log"
        with log.open("wb") as output:
            env = os.environ | self.token | quiet | own | variables
            node = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)
        self.callback(node.wait)
        self.callback(node.terminate)
        wait_for(lambda: node.poll() is not None or "Ray runtime started" in log.read_text())
        assert node.poll() is None, log.read_text()
        return node


class ProjectBeside(Project):
    """Its commands run in the cluster's namespace."""

    def __init__(self, cluster, folder):
        super().__init__(folder)
        self._cluster = cluster

    def run(self, **options):
        raise NotImplementedError("this process is outside the namespace: use `cli`")

    def start(self, *arguments, env=None, program=GATEWRIGHT, **popen):
        command = [*self._cluster.inside, program, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        env = os.environ | self._cluster.token | (env or {})
        return subprocess.Popen(command, cwd=self.folder, env=env, **pipes | popen)
