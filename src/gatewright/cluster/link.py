"""The coordinator's end of the driver process."""

import asyncio
import os
import pickle
import re
import secrets
import shutil
import subprocess
from tempfile import mkdtemp

from gatewright.cluster.parcel import Parcel
from gatewright.cluster.variables import withheld_secrets
from gatewright.core.errors import EvidenceError, InputError
from gatewright.remote.child import Child
from gatewright.remote.messages import Delivery, Farewell
from gatewright.targets import Request

LOCAL = "local"
_ADDRESS = re.compile(r"local|auto|(?:\[([\da-fA-F:]+)\]|([\w.-]+)):(\d{1,5})")
_PROBE_SECONDS, _JOIN_SECONDS, _LOCAL_START_SECONDS = 5, 25, 120
_JOIN = "Name the head's HOST:PORT, from a machine that has joined the cluster with `ray start`."


class RayLink:
    """Shared by all arms: the first to open it starts the workers, and the first to close it ends them."""

    def __init__(self, address: str, parcel: Parcel, concurrency: int) -> None:
        if not (parts := _ADDRESS.fullmatch(address)) or int(parts[3] or 0) >= 2**16:
            raise InputError("--ray", f"{address!r} is not an address", "Write HOST:PORT, auto or local.")
        self._address, self._head = address, parts[3] and (parts[1] or parts[2], int(parts[3]))
        self._parcel, self._concurrency, self._is_local = parcel, concurrency, address == LOCAL
        self.farewells: list[Farewell] = []
        self.deaths = 0
        self._started = self._joined = False

    async def open(self) -> None:
        if self._started:
            return
        await self._require_head()
        self._start_driver()
        await self._driver.connect()
        try:
            await self._join()
            setup, variables = self._parcel.setup, self._parcel.variables
            if self._is_local:
                variables = variables | withheld_secrets()
            await self._driver.ask("open", pickle.dumps(setup), variables, setup.timeout, self._concurrency)
        except BaseException:
            self._driver.hang_up()
            raise

    async def attempt(self, arm: str, depth: int, request: Request, earlier: int | None) -> Delivery:
        delivery: Delivery = await self._driver.ask("attempt", arm, depth, pickle.dumps(request), earlier)
        return delivery

    async def close(self) -> None:
        if self._started and self._driver.is_connected:
            try:
                self.farewells, self.deaths = await self._driver.ask("close")
            finally:
                self._driver.hang_up()

    def end_driver(self) -> None:
        """Ray ends a driver's actors with it. A local instance is in the driver's process group."""
        if not self._started:
            return
        try:
            self._driver.end(gently=self._joined)
        finally:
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

    def _start_driver(self) -> None:
        # Ray puts Unix sockets in this folder, and TMPDIR may be too long for their names.
        self._folder = mkdtemp(prefix="gw-ray-", dir="/tmp")
        variables = _driver_variables(is_local=self._is_local)
        self._driver = Child(
            "gatewright.cluster.driver", self._lost, output=subprocess.DEVNULL, variables=variables
        )
        self._started = True

    async def _join(self) -> None:
        seconds = _LOCAL_START_SECONDS if self._is_local else _JOIN_SECONDS
        try:
            await asyncio.wait_for(self._driver.ask("join", self._address, self._folder), seconds)
        except TimeoutError:
            problem = f"Ray at {self._address} could not be joined within {seconds} s"
            raise EvidenceError("--ray", problem, "" if self._is_local else _JOIN) from None
        self._joined = True

    def _lost(self) -> EvidenceError:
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
