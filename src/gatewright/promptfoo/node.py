"""The one Node process that runs all of a suite's JavaScript."""

import asyncio
import atexit
import json
import os
import shutil
import subprocess
from collections import deque
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread, Timer
from typing import Any

from gatewright.core.errors import InputError
from gatewright.core.text import map_text, well_formed

_BRIDGE = Path(__file__).with_name("bridge.mjs")
_PING_SECONDS = 2
_KEPT_LINES = 12


class Threw(Exception):
    """The user's code ran, and raised."""


class Broken(Exception):
    """The user's code could not be loaded, or did not finish."""


class _Ended(Broken):
    """The process ended under a call. With several in flight, any of them may be the cause."""

    def __init__(self, message: str, *, alone: bool) -> None:
        super().__init__(message)
        self.alone = alone


def find_node(where: str = "") -> str:
    if not (node := shutil.which("node")):
        fix = "Install Node.js 20 or later, and put `node` on the PATH."
        raise InputError(where, "this needs JavaScript, and Node is not installed", fix)
    return node


class _Process:
    """Threads do the reading and writing, so that it outlives any one event loop."""

    def __init__(self) -> None:
        node = find_node()
        (its_input, calls), (replies, its_output) = os.pipe(), os.pipe()
        self._child = subprocess.Popen(
            [node, _BRIDGE, str(its_input), str(its_output)],
            pass_fds=(its_input, its_output),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=os.environ | {"GATEWRIGHT_EVAL": "1"},
            start_new_session=True,
        )
        os.close(its_input)
        os.close(its_output)
        self.ended = False
        self._ids, self._lock = count(), Lock()
        self._waiting: dict[int, Future[dict[str, Any]]] = {}
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._errors: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._listener = Thread(target=self._errors.extend, args=[self._child.stderr], daemon=True)
        self._listener.start()
        Thread(target=self._write, args=[calls], daemon=True).start()
        Thread(target=self._read, args=[replies], daemon=True).start()
        atexit.register(self.kill)

    async def call(self, message: dict[str, Any]) -> dict[str, Any]:
        try:
            return await asyncio.wrap_future(self._send(message))
        except asyncio.CancelledError:
            self._kill_if_stuck()
            raise

    def kill(self) -> None:
        self._child.kill()

    def _send(self, message: dict[str, Any]) -> Future[dict[str, Any]]:
        reply: Future[dict[str, Any]] = Future()
        with self._lock:
            if self.ended:
                reply.set_exception(_Ended("Node has ended", alone=False))
            else:
                self._waiting[number := next(self._ids)] = reply
                self._outbox.put(json.dumps(message | {"id": number}).encode() + b"\n")
        return reply

    def _kill_if_stuck(self) -> None:
        ping = self._send({})
        timer = Timer(_PING_SECONDS, lambda: None if ping.done() else self.kill())
        timer.daemon = True
        timer.start()

    def _write(self, descriptor: int) -> None:
        with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as calls:
            while line := self._outbox.get():
                calls.write(line)
                calls.flush()

    def _read(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb") as replies:
            for line in replies:
                with suppress(InvalidStateError, ValueError):  # given up on, or cut off by the end
                    reply = map_text(json.loads(line), well_formed)
                    self._waiting.pop(reply["id"]).set_result(reply)
        with self._lock:
            self.ended = True
        self._outbox.put(b"")
        self.kill()
        code = self._child.wait()
        atexit.unregister(self.kill)
        self._listener.join(_PING_SECONDS)
        message = f"Node ended with code {code}. {b''.join(self._errors.copy()).decode(errors='replace')}"
        for waiting in self._waiting.values():
            with suppress(InvalidStateError):
                waiting.set_exception(_Ended(message.strip(), alone=len(self._waiting) == 1))


class Node:
    """Starts at the first call, and again after a crash."""

    def __init__(self) -> None:
        self._process: _Process | None = None
        self._lock = Lock()

    async def call(self, script: dict[str, Any], values: list[Any], busy_seconds: float | None) -> Any:
        """`busy_seconds` limits how long the code may run before its first `await`."""
        message = {"script": script, "values": values, "timeout": busy_seconds and int(busy_seconds * 1000)}
        with self._lock:
            if self._process is None or self._process.ended:
                self._process = _Process()
            process = self._process
        try:
            reply = await process.call(message)
        except _Ended as ended:
            if ended.alone:
                raise
            reply = await _call_alone(message)
        if "broken" in reply:
            raise Broken(reply["broken"])
        if "threw" in reply:
            raise Threw(reply["threw"])
        return reply.get("value")


async def _call_alone(message: dict[str, Any]) -> dict[str, Any]:
    """So that one call's crash is not counted against the others."""
    process = _Process()
    try:
        return await process.call(message)
    finally:
        process.kill()


NODE = Node()
