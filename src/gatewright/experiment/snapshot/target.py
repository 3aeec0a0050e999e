"""The baseline as the runner sees it, and the link to its process."""

import asyncio
import pickle
import socket
from contextlib import suppress
from typing import Any

from gatewright.core.answer import Answer
from gatewright.core.errors import EvidenceError, GatewrightError, InputError
from gatewright.core.failure import Category, Failure
from gatewright.core.trial import BASELINE
from gatewright.experiment.snapshot.order import Order
from gatewright.remote.child import Child
from gatewright.remote.messages import Delivery, Farewell
from gatewright.remote.target import RemoteTarget
from gatewright.targets import Host, Request, Target

UNTRACKED = (
    "Of untracked files, the baseline has node_modules, virtual environments, .env files and data listed "
    "under `files`. Its command must build the rest"
)
_STANDARD_ERROR, _POLL_SECONDS = 2, 0.1


class BaselineProcess:
    def __init__(self, order: Order) -> None:
        self._order, self._built = order, False
        self.farewells: list[Farewell] = []
        self._child = Child("gatewright.experiment.snapshot.process", self._lost, output=_STANDARD_ERROR)

    def build(self) -> dict[str, Any]:
        """The manifest of the target, once it has been built there."""
        try:
            with self._child.connection.makefile("rwb") as channel:
                pickle.dump(self._order, channel)
                channel.flush()
                built: dict[str, Any] | GatewrightError = pickle.load(channel)
        except (EOFError, ConnectionError):
            raise self._lost() from None
        if isinstance(built, GatewrightError):
            raise _with_hint(built)
        self._built = True
        return built

    async def open(self) -> None:
        await self._child.connect()
        try:
            await self._open_target()
        except BaseException:
            self._child.hang_up()
            raise

    async def attempt(self, arm: str, depth: int, request: Request, earlier: int | None) -> Delivery:
        return Delivery(await self._child.ask("attempt", arm, depth, pickle.dumps(request)), worker=0, lost=0)

    async def close(self) -> None:
        if self._child.is_connected:
            try:
                self.farewells = [await self._child.ask("close")]
            finally:
                self._child.hang_up()

    def end(self) -> None:
        self._child.end(gently=self._built)

    async def _open_target(self) -> None:
        """An app that keeps to its old port is noticed at once, and not when `start_timeout` is over."""
        ports = self._order.ports
        watched = ports[0] if ports and not _is_taken(ports[0]) else None
        opening = asyncio.ensure_future(self._child.ask("open"))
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

    def _lost(self) -> EvidenceError:
        fix = "Finished trials are kept. Go on with --resume last."
        return EvidenceError(self._order.name, "the baseline's process ended unexpectedly", fix)


class SnapshotTarget(RemoteTarget):
    """`described` is the same target built offline, for its price and its view of the cases."""

    def __init__(self, described: Target, process: BaselineProcess, host: Host) -> None:
        super().__init__(described, BASELINE, process)
        self.host, self.code_root, self.delays_ms = host, None, ()
        self.learn(described.host.environment.secrets)
        self._has_failed = False

    async def attempt(self, request: Request) -> Answer | Failure:
        result = await super().attempt(request)
        if isinstance(result, Failure) and result.category == Category.APP_ERROR and not self._has_failed:
            self._has_failed = True
            self.notes.append(f"it had errors. {UNTRACKED}")
        return result


def _with_hint(error: GatewrightError) -> GatewrightError:
    return type(error)(error.where, error.problem, f"{error.fix} {UNTRACKED}.".lstrip())


def _is_taken(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port), _POLL_SECONDS):
        return True
    return False
