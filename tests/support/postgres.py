"""A throwaway PostgreSQL cluster, with a fresh database for each test."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.parts import require
from tests.support.server_process import ServerProcess, free_port


def find_programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    require(initdb, "PostgreSQL is not installed")
    return Path(initdb).resolve().parent


class Postgres(ServerProcess):
    def __init__(self, programs, folder):
        self._programs = programs
        self._port = free_port()
        self._address = ["--host=127.0.0.1", f"--port={self._port}", "--username=postgres"]

        as_owner = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            shutil.chown(folder, "nobody")
            as_owner["user"] = "nobody"

        data = folder / "data"
        settings = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", data, *settings], check=True, **as_owner)
        command = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(self._port), "-k", ""]
        super().__init__(command, folder / "log", self._accepts_connections, **as_owner)

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"test_{uuid.uuid4().hex}"
        subprocess.run([self._programs / "createdb", *self._address, name], check=True)
        return f"postgresql://postgres@127.0.0.1:{self._port}/{name}"

    @contextmanager
    def stopped(self):
        """An outage: connections are cut, and the server comes back on the same port with its data."""
        self.stop()
        try:
            yield
        finally:
            self.start()

    def _accepts_connections(self):
        return subprocess.run([self._programs / "pg_isready", "--quiet", *self._address]).returncode == 0


@pytest.fixture(scope="session")
def postgres():
    # Not under pytest's temporary folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="gatewright-postgres-") as folder:
        server = Postgres(find_programs(), Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture
def postgres_url(postgres):
    return postgres.create_database()
