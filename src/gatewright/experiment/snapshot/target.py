"""The baseline as the runner sees it. It speaks to its process as a run does to the workers of a cluster."""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from itertools import count
from typing import Any

from gatewright.cluster.link import Link
from gatewright.cluster.remote import RemoteTarget
from gatewright.core.answer import Answer
from gatewright.core.errors import EvidenceError, GatewrightError, InputError
from gatewright.core.failure import Category, Failure
from gatewright.core.trial import BASELINE
from gatewright.experiment.snapshot.order import Order
from gatewright.targets import Host, Request, Target

UNTRACKED = (
    "Of untracked files, the baseline has node_modules, virtual environments, .env files and data listed "
    "under `files`. Its command must build the rest"
)
_EXIT_SECONDS, _STANDARD_ERROR, _POLL_SECONDS = 10, 2, 0.1


class BaselineProcess(Link):
    def __init__(self, order: Order) -> None:
        self._order, self._built = order, False
        self.farewells, self.deaths = [], 0
        self._listening, self._waiting, self._numbers = None, {}, count()
        self._connection, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "gatewright.experiment.snapshot.process", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def build(self) -> dict[str, Any]:
        """The manifest of the target, once it has been built there."""
        try:
            with self._connection.makefile("rwb") as channel:
                pickle.dump(self._order, channel)
                channel.flush()
                built: dict[str, Any] | GatewrightError = pickle.load(channel)
        except (EOFError, ConnectionError):
            raise self._broken() from None
        if isinstance(built, GatewrightError):
            raise _with_hint(built)
        self._built = True
        return built

    async def open(self) -> None:
        reader, self._writer = await asyncio.open_connection(sock=self._connection)
        self._listening = asyncio.create_task(self._listen(reader))
        try:
            await self._open_target()
        except BaseException:
            self._hang_up()
            raise

    def end(self) -> None:
        self._connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS if self._built else 0)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    async def _open_target(self) -> None:
        """An app that keeps to its old port is noticed at once, and not when `start_timeout` is over."""
        ports = self._order.ports
        watched = ports[0] if ports and not _is_taken(ports[0]) else None
        opening = asyncio.ensure_future(self._ask("open"))
        try:
            while not (await asyncio.wait([opening], timeout=_POLL_SECONDS))[0]:
                if watched and _is_taken(watched):
                    problem = f"the baseline listens on port {watched}, which the candidate needs"
                    fix = "Take the port from `start`, `env` or $PORT, or give today's candidate another."
                    raise InputError(self._order.name, problem, fix)
        finally:
            opening.cancel()
        if isinstance(error := opening.exception(), GatewrightError):
            raise _with_hint(error)

    def _broken(self) -> EvidenceError:
        fix = "Finished trials are kept. Go on with --resume last."
        return EvidenceError(self._order.name, "the baseline's process ended unexpectedly", fix)


class SnapshotTarget(RemoteTarget):
    """`described` is the same target built offline, for its price and its view of the cases."""

    def __init__(self, described: Target, process: BaselineProcess, host: Host) -> None:
        super().__init__(described, BASELINE, process)
        self.host, self.code_root, self.delays_ms = host, None, ()
        self._learn(described.host.environment.secrets)
        self._has_failed = False

    async def attempt(self, request: Request) -> Answer | Failure:
        result = await super().attempt(request)
        if isinstance(result, Failure) and result.category == Category.APP_ERROR and not self._has_failed:
            self._has_failed = True
            self.notes.append(f"it had errors. {UNTRACKED}")
        return result

    async def close(self) -> None:
        await self._link.close()
        for farewell in self._link.farewells:
            self._learn(farewell.secrets)


def _with_hint(error: GatewrightError) -> GatewrightError:
    return type(error)(error.where, error.problem, f"{error.fix} {UNTRACKED}.".lstrip())


def _is_taken(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port), _POLL_SECONDS):
        return True
    return False
