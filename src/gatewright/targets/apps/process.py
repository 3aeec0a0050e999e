"""A child process in a group of its own, so that whatever it starts ends with it."""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from gatewright.targets.answers import MAX_ANSWER_BYTES
from gatewright.targets.apps.program import Program
from gatewright.targets.process_group import signal_group

_REAP_SECONDS = 5


class Process(asyncio.SubprocessProtocol):
    """Not `asyncio.subprocess.Process`, whose `wait` hangs while a grandchild holds one of the pipes."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self.stdout = bytearray()
        self.exited: asyncio.Future[int] = loop.create_future()
        self.stdout_closed: asyncio.Future[None] = loop.create_future()

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    @property
    def overflowed(self) -> bool:
        return len(self.stdout) > MAX_ANSWER_BYTES

    @property
    def ending(self) -> str:
        status = self.exited.result()
        return f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"

    def send(self, data: bytes) -> None:
        """All of its input. A program is free not to read it."""
        stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        stdin.write(data)
        stdin.close()

    def signal_group(self, number: int) -> bool:
        return signal_group(self.pid, number)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if not self.overflowed:
            self.stdout += data
            if self.overflowed:
                self.signal_group(signal.SIGKILL)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.stdout_closed.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(cast(int, self._transport.get_returncode()))


@asynccontextmanager
async def running(
    program: Program, *, traceparent: str | None = None, **streams: Any
) -> AsyncIterator[Process]:
    """Leaving the block kills the whole group. `streams` are `stdin`, `stdout` and `stderr`."""
    spawning = asyncio.ensure_future(
        asyncio.get_running_loop().subprocess_exec(
            Process,
            *program.argv,
            cwd=program.folder,
            env=program.variables | ({"TRACEPARENT": traceparent} if traceparent else {}),
            start_new_session=True,
            **streams,
        )
    )
    try:
        # Shielded, so that a cancellation cannot come between the fork and our learning of it.
        yield (await asyncio.shield(spawning))[1]
    finally:
        transport, process = await spawning
        process.signal_group(signal.SIGKILL)
        try:
            await asyncio.wait([process.exited], timeout=_REAP_SECONDS)
        finally:
            transport.close()
