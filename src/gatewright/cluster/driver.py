"""The process that joins Ray for a run, and serves the coordinator until that hangs up.

Ray takes over its driver's signals, process group and output, and ends it with exit code 1 when the cluster
goes away. None of that may happen to the process whose exit code is a verdict.
"""

import asyncio
import socket
import sys
from typing import Any

import ray
from ray.exceptions import AuthenticationError

from gatewright.cluster.link import LOCAL
from gatewright.cluster.pool import Pool
from gatewright.core.errors import EvidenceError, GatewrightError, described
from gatewright.remote.child import serve
from gatewright.remote.messages import Delivery, Farewell
from gatewright.targets.python.patching import wrap

_LOCAL_STORE_BYTES = 512 * 2**20


class Driver:
    async def reply(self, method: str, *arguments: Any) -> Any:
        """The coordinator calls the other methods by name."""
        try:
            return await getattr(self, method)(*arguments)
        except GatewrightError as error:
            return error
        except Exception as error:
            return EvidenceError("--ray", f"Ray failed: {described(error)}")

    async def join(self, address: str, folder: str) -> None:
        options = _local_options(folder) if address == LOCAL else {}
        try:
            ray.init(address, log_to_driver=False, **options)
        except AuthenticationError:
            fix = "Set RAY_AUTH_TOKEN to the cluster's token."
            raise EvidenceError("--ray", f"the cluster at {address} needs another token", fix) from None

    async def open(self, setup: bytes, variables: dict[str, str | None], timeout: float, size: int) -> None:
        self._pool = Pool(setup, variables, timeout)
        await self._pool.open(size)

    async def attempt(self, arm: str, depth: int, request: bytes, earlier: int | None) -> Delivery:
        return await self._pool.attempt(arm, depth, request, earlier)

    async def close(self) -> tuple[list[Farewell], int]:
        return await self._pool.close()


def _local_options(folder: str) -> dict[str, Any]:
    from ray._private.node import Node

    # With the dashboard and usage statistics both off, this server still probes the clouds' metadata hosts.
    wrap(Node, "start_api_server", lambda *_, **__: None)
    return {"include_dashboard": False, "object_store_memory": _LOCAL_STORE_BYTES, "_temp_dir": folder}


if __name__ == "__main__":
    try:
        asyncio.run(serve(socket.socket(fileno=int(sys.argv[1])), Driver().reply))
    finally:
        ray.shutdown()
