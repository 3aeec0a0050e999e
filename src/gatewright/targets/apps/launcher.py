"""Serves an app for the length of a run, from its `start` command."""

import asyncio
import signal
import subprocess
from collections.abc import Iterator
from contextlib import AsyncExitStack, closing, contextmanager, suppress
from time import monotonic

from yarl import URL

from gatewright.targets.apps.log import Log
from gatewright.targets.apps.process import Process, running
from gatewright.targets.apps.program import SHELL, Program

_POLL_SECONDS = 0.05
_PROBE_SECONDS = 1
_STOP_SECONDS = 5
_CRASH_SECONDS = 0.25


class Launcher:
    def __init__(self, program: Program, url: URL, start_seconds: float) -> None:
        self._program, self._url, self._start_seconds = program, url, start_seconds
        self._stack = AsyncExitStack()
        self._starting: asyncio.Task[Process] | None = None

    async def serving(self) -> None:
        """Start the app, or start it again if it has died. Raises `InputError` if it does not come up."""
        task = self._starting
        if task is None or (task.done() and (task.exception() or task.result().exited.done())):
            task = self._starting = asyncio.create_task(self._start())
        # Callers share one start, which a caller's deadline must not cancel.
        await asyncio.shield(task)

    async def notice_a_crash(self) -> None:
        """A dying app drops its connections before it is seen to exit, and would fail the next case too."""
        if (task := self._starting) and task.done() and not task.exception():
            await asyncio.wait([task.result().exited], timeout=_CRASH_SECONDS)

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.gather(self._starting, return_exceptions=True)
        await self._stack.aclose()

    async def _start(self) -> Process:
        program, stack = self._program, self._stack
        await stack.aclose()
        if await _listens(self._url):
            fix = "That server would be evaluated instead. Stop it, and give each arm a port of its own."
            raise program.line.error(f"something already listens on port {self._url.port}", fix)
        try:
            log = stack.enter_context(Log(program.environment))
            process = await stack.enter_async_context(
                running(program, stdin=subprocess.DEVNULL, stdout=log.writer, stderr=log.writer)
            )
        except OSError as error:
            raise program.line.error(f"the app could not be started: {error}") from None
        stack.enter_context(_watchdog(process))
        stack.push_async_callback(_ask_to_stop, process)
        await self._until_listening(process, log)
        return process

    async def _until_listening(self, process: Process, log: Log) -> None:
        deadline, port = monotonic() + self._start_seconds, self._url.port
        while not await _listens(self._url) or process.exited.done():
            if process.exited.done():
                problem = log.after(f"the app {process.ending} before it listened on port {port}")
                raise self._program.line.error(problem, "`start` must serve the app, in the foreground.")
            if monotonic() > deadline:
                problem = log.after(f"nothing listens on port {port} after {self._start_seconds:g} s")
                raise self._program.line.error(problem, "Check the URL's port, or raise `start_timeout`.")
            await asyncio.sleep(_POLL_SECONDS)


async def _listens(url: URL) -> bool:
    """Sends nothing. Docker's port forwarder accepts before the app is up, and then hangs up at once."""
    with suppress(OSError):
        async with asyncio.timeout(_PROBE_SECONDS):
            reader, writer = await asyncio.open_connection(url.host, url.port)
        with closing(writer):
            try:
                return bool(await asyncio.wait_for(reader.read(1), _POLL_SECONDS))
            except TimeoutError:
                return True
    return False


async def _ask_to_stop(process: Process) -> None:
    deadline = monotonic() + _STOP_SECONDS
    process.signal_group(signal.SIGTERM)
    while process.signal_group(0) and monotonic() < deadline:
        await asyncio.sleep(_POLL_SECONDS)


@contextmanager
def _watchdog(process: Process) -> Iterator[None]:
    """Ends the app if we are killed, which closes this pipe. It would hold its port against the next run."""
    script = f"read _; kill -TERM -{process.pid} && sleep {_STOP_SECONDS} && kill -KILL -{process.pid}"
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [SHELL, "-c", script], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()
