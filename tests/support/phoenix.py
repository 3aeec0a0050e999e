"""A real OTLP receiver: Arize Phoenix. `.ci/parts/phoenix.sh` installs it."""

import json
import os
from pathlib import Path
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.local_llm import CACHE
from tests.support.parts import require
from tests.support.server_process import ServerProcess, free_port

PROGRAM = Path(os.environ.get("GATEWRIGHT_TEST_PHOENIX", CACHE / "phoenix/bin/phoenix"))
START_SECONDS = 400


class Phoenix:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def spans(self):
        """Those that it has stored so far."""
        try:
            return json.loads(self._get("/v1/projects/default/spans?limit=1000"))["data"]
        except HTTPError:
            return []

    def is_healthy(self):
        try:
            return bool(self._get("/healthz"))
        except OSError:
            return False

    def _get(self, path):
        with build_opener(ProxyHandler({})).open(self.url + path, timeout=60) as reply:
            return reply.read()


@pytest.fixture(scope="session")
def phoenix(tmp_path_factory):
    require(PROGRAM.is_file(), f"Phoenix is not at {PROGRAM}")
    folder, port = tmp_path_factory.mktemp("phoenix"), free_port()
    variables = {
        "PATH": os.defpath,
        "HOME": str(folder),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_GRPC_PORT": str(free_port()),
        "PHOENIX_WORKING_DIR": str(folder),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    }
    receiver = Phoenix(port)
    server = ServerProcess([PROGRAM, "serve"], folder / "log", receiver.is_healthy, env=variables)
    with patch("tests.support.server_process.START_SECONDS", START_SECONDS):
        server.start()
    yield receiver
    server.stop()
