"""What Ray runs on each CPU: a worker, in a folder and with variables of its own."""

import os
import pickle
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright import __version__
from gatewright.cluster.parcel import Setup
from gatewright.core.errors import EvidenceError, GatewrightError, described
from gatewright.remote.messages import Farewell, Reply
from gatewright.remote.worker import Worker
from gatewright.suite.environment import Environment
from gatewright.targets.open_files import allow_many_connections


class Actor:
    def __init__(self) -> None:
        self._folder = ExitStack()
        self._worker = Worker(Environment(), _explain)  # It may be closed before it is opened.

    async def introduce(self) -> tuple[str, str]:
        """Other versions of Gatewright are asked this too, so it must not change."""
        return __version__, socket.gethostname()

    async def open(self, setup: bytes, variables: dict[str, str | None]) -> GatewrightError | None:
        _silence()
        allow_many_connections()
        _adopt(variables)
        environment = Environment()
        self._worker = Worker(environment, _explain, variables.values())
        try:
            plan: Setup = pickle.loads(setup)
            folder = TemporaryDirectory(prefix="gatewright-worker-", ignore_cleanup_errors=True)
            arms = plan.unpack(Path(self._folder.enter_context(folder)).resolve(), environment)
        except Exception as error:
            fault: GatewrightError | None = self._worker.explained(error)
        else:
            fault = await self._worker.open(arms, plan.timeout)
        if fault:
            self._folder.close()
        return fault

    async def attempt(self, arm: str, depth: int, pickled: bytes) -> Reply | GatewrightError:
        return await self._worker.attempt(arm, depth, pickled)

    async def close(self) -> Farewell | GatewrightError:
        with self._folder:
            return await self._worker.close()


def _explain(error: Exception) -> EvidenceError:
    where, problem, fix = "--ray", described(error), ""
    if isinstance(error, GatewrightError):
        where, problem, fix = error.where, error.problem, error.fix
    return EvidenceError(where, f"on the worker at {socket.gethostname()}, {problem}", fix)


def _silence() -> None:
    """Ray writes all that a worker and its children print to log files, secrets included."""
    with Path(os.devnull).open("wb") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)


def _adopt(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            with suppress(KeyError):
                del os.environ[name]
        else:
            os.environ[name] = value
