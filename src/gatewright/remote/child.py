"""A process of Gatewright's own, and both ends of the socket over which it is asked things."""

import asyncio
import pickle
import socket
import subprocess
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

from gatewright.core.errors import EvidenceError, GatewrightError
from gatewright.targets.process_group import kill_group

_LENGTH_BYTES, _EXIT_SECONDS = 8, 10


class Child:
    """Runs `module` with its socket's number as the last argument. `lost` is the error for its death."""

    def __init__(
        self,
        module: str,
        lost: Callable[[], EvidenceError],
        *,
        output: int,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._lost, self._numbers = lost, count()
        self._listening: asyncio.Task[None] | None = None
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self.connection, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    @property
    def is_connected(self) -> bool:
        return self._listening is not None

    async def connect(self) -> None:
        reader, self._writer = await asyncio.open_connection(sock=self.connection)
        self._listening = asyncio.create_task(self._listen(reader))

    async def ask(self, method: str, *arguments: Any) -> Any:
        """An error that it returns is raised."""
        if not self._listening or self._listening.done():
            raise self._lost()
        number = next(self._numbers)
        answered = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            _send(self._writer, (number, method, arguments))
            result = await answered
        finally:
            del self._waiting[number]
        if isinstance(result, GatewrightError):
            raise result
        return result

    def hang_up(self) -> None:
        self._listening = None
        self._writer.close()

    def end(self, *, gently: bool) -> None:
        """With its whole process group. If `gently`, it first has time to go by itself."""
        self.connection.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS if gently else 0)
        finally:
            kill_group(self._process.pid)
            self._process.wait()

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        try:
            while message := await _receive(reader):
                self._settle(*message)
        finally:
            for number in self._waiting:
                self._settle(number, self._lost())

    def _settle(self, number: int, result: Any) -> None:
        if (answered := self._waiting.get(number)) and not answered.done():
            answered.set_result(result)


async def serve(connection: socket.socket, reply: Callable[..., Awaitable[Any]]) -> None:
    """In the child: answers each question with `reply(method, *arguments)`, until the parent hangs up."""
    reader, writer = await asyncio.open_connection(sock=connection)
    pending: set[asyncio.Task[None]] = set()

    async def answer(number: int, method: str, arguments: tuple[Any, ...]) -> None:
        _send(writer, (number, await reply(method, *arguments)))

    while message := await _receive(reader):
        pending.add(task := asyncio.create_task(answer(*message)))
        task.add_done_callback(pending.discard)
    await asyncio.gather(*(task for task in pending if task.cancel()), return_exceptions=True)


def _send(writer: asyncio.StreamWriter, message: Any) -> None:
    data = pickle.dumps(message)
    writer.write(len(data).to_bytes(_LENGTH_BYTES) + data)


async def _receive(reader: asyncio.StreamReader) -> Any:
    """None once the other process has gone."""
    try:
        length = int.from_bytes(await reader.readexactly(_LENGTH_BYTES))
        return pickle.loads(await reader.readexactly(length))
    except (asyncio.IncompleteReadError, ConnectionError):
        return None
