"""The coordinator's end of the driver process."""

import asyncio
import os
import pickle
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from itertools import count
from tempfile import mkdtemp
from typing import Any

from gatewright.cluster.messages import LOCAL, Delivery, Farewell, receive, send
from gatewright.cluster.parcel import Parcel
from gatewright.cluster.variables import withheld_secrets
from gatewright.core.errors import EvidenceError, GatewrightError, InputError
from gatewright.targets import Request

_ADDRESS = re.compile(r"local|auto|(?:\[([\da-fA-F:]+)\]|([\w.-]+)):(\d{1,5})")
_PROBE_SECONDS, _JOIN_SECONDS, _LOCAL_START_SECONDS, _EXIT_SECONDS = 5, 25, 120, 10
_JOIN = "Name the head's HOST:PORT, from a machine that has joined the cluster with `ray start`."


class Link:
    """Shared by all arms: the first to open it starts the workers, and the first to close it ends them."""

    def __init__(self, address: str, parcel: Parcel, concurrency: int) -> None:
        if not (parts := _ADDRESS.fullmatch(address)) or int(parts[3] or 0) >= 2**16:
            raise InputError("--ray", f"{address!r} is not an address", "Write HOST:PORT, auto or local.")
        self._address, self._head = address, parts[3] and (parts[1] or parts[2], int(parts[3]))
        self._parcel, self._concurrency, self._is_local = parcel, concurrency, address == LOCAL
        self.farewells: list[Farewell] = []
        self.deaths = 0
        self._driver: subprocess.Popen[bytes] | None = None
        self._listening: asyncio.Task[None] | None = None
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._numbers = count()

    async def open(self) -> None:
        if self._driver:
            return
        await self._require_head()
        reader, self._writer = await asyncio.open_connection(sock=self._start_driver())
        self._listening = asyncio.create_task(self._listen(reader))
        try:
            await self._join()
            setup, variables = self._parcel.setup, self._parcel.variables
            if self._is_local:
                variables = variables | withheld_secrets()
            await self._ask("open", pickle.dumps(setup), variables, setup.timeout, self._concurrency)
        except BaseException:
            self._hang_up()
            raise

    async def attempt(self, arm: str, depth: int, request: Request, earlier: int | None) -> Delivery:
        delivery: Delivery = await self._ask("attempt", arm, depth, pickle.dumps(request), earlier)
        return delivery

    async def close(self) -> None:
        if self._listening:
            try:
                self.farewells, self.deaths = await self._ask("close")
            finally:
                self._hang_up()

    def end_driver(self) -> None:
        """Ray ends a driver's actors with it. A local instance is in the driver's process group."""
        if not self._driver:
            return
        self._connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._driver.wait(_EXIT_SECONDS if self._joined else 0)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._driver.pid, signal.SIGKILL)
            self._driver.wait()
            shutil.rmtree(self._folder, ignore_errors=True)

    async def _require_head(self) -> None:
        """Ray itself would go on trying for minutes."""
        if not self._head:
            return
        try:
            _, probe = await asyncio.wait_for(asyncio.open_connection(*self._head), _PROBE_SECONDS)
        except (OSError, UnicodeError):
            raise EvidenceError("--ray", f"no Ray cluster answers at {self._address}", _JOIN) from None
        probe.close()

    def _start_driver(self) -> socket.socket:
        # Ray puts Unix sockets in this folder, and TMPDIR may be too long for their names.
        self._folder, self._joined = mkdtemp(prefix="gw-ray-", dir="/tmp"), False
        self._connection, theirs = socket.socketpair()
        with theirs:
            self._driver = subprocess.Popen(
                [sys.executable, "-P", "-m", "gatewright.cluster.driver", str(theirs.fileno())],
                env=_driver_variables(is_local=self._is_local),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        return self._connection

    async def _join(self) -> None:
        seconds = _LOCAL_START_SECONDS if self._is_local else _JOIN_SECONDS
        try:
            await asyncio.wait_for(self._ask("join", self._address, self._folder), seconds)
        except TimeoutError:
            problem = f"Ray at {self._address} could not be joined within {seconds} s"
            raise EvidenceError("--ray", problem, "" if self._is_local else _JOIN) from None
        self._joined = True

    async def _ask(self, method: str, *arguments: Any) -> Any:
        if not self._listening or self._listening.done():
            raise self._broken()
        number = next(self._numbers)
        answered = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            send(self._writer, (number, method, arguments))
            result = await answered
        finally:
            del self._waiting[number]
        if isinstance(result, GatewrightError):
            raise result
        return result

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            while message := await receive(reader):
                self._settle(*message)
        finally:
            for number in self._waiting:
                self._settle(number, self._broken())

    def _settle(self, number: int, result: Any) -> None:
        if (answered := self._waiting.get(number)) and not answered.done():
            answered.set_result(result)

    def _hang_up(self) -> None:
        self._listening = None
        self._writer.close()

    def _broken(self) -> EvidenceError:
        problem = f"the connection to Ray at {self._address} was lost"
        return EvidenceError("--ray", problem, "Finished trials are kept. Go on with --resume last.")


def _driver_variables(*, is_local: bool) -> dict[str, str]:
    """A local instance inherits these, so they hold no secret but Ray's own."""
    withheld = withheld_secrets()
    variables = {name: value for name, value in os.environ.items() if name not in withheld}
    # Under `uv run`, Ray would upload the working directory, with its .env files.
    variables |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
    if is_local:
        variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        # Despite its name, this keeps Ray to the loopback address on Linux too.
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    return variables
