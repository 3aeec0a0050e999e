"""The end of what a process prints, for error messages. None of it reaches the terminal."""

import asyncio
import os
from contextlib import suppress
from typing import Self

from gatewright.suite.environment import Environment

_KEPT_BYTES = 2**18
_SHOWN_CHARS = 1500


class Log:
    """A pipe that is always drained, so that a talkative process never blocks. Give it `writer`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._kept = bytearray()

    def __enter__(self) -> Self:
        self._reader, writer = os.pipe()
        self.writer = os.fdopen(writer, "w")
        os.set_blocking(self._reader, False)
        asyncio.get_running_loop().add_reader(self._reader, self._read)
        return self

    def __exit__(self, *_: object) -> None:
        self._read()
        asyncio.get_running_loop().remove_reader(self._reader)
        os.close(self._reader)
        self.writer.close()

    def after(self, message: str) -> str:
        """The message, and the last lines. They are redacted before the cut, as a key may span lines."""
        if not self.writer.closed:
            self._read()
        text = self._environment.redactor().text(self._kept.decode("utf-8", "replace")).strip()
        if len(text) > _SHOWN_CHARS:
            text = text[-_SHOWN_CHARS:].split("\n", 1)[-1]
        return f"{message}: {text}" if text else message

    def _read(self) -> None:
        with suppress(BlockingIOError):
            self._kept += os.read(self._reader, _KEPT_BYTES)
            del self._kept[:-_KEPT_BYTES]
