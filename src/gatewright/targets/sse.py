"""Server-Sent Events, by the WHATWG rules."""

from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from dataclasses import dataclass

import aiohttp

from gatewright.targets.answers import MAX_ANSWER_BYTES
from gatewright.targets.transport import ReplyTooLarge

# Each token comes wrapped in its own event, so a stream is much larger than its answer.
MAX_STREAM_BYTES = 8 * MAX_ANSWER_BYTES


@dataclass(slots=True)
class Event:
    name: str
    data: str


class Parser:
    """Takes a stream in pieces of any size. Lines are split as bytes, so no character is ever halved."""

    def __init__(self) -> None:
        self._line = bytearray()
        self._first_line = True
        self._after_cr = False
        self._name = b""
        self._data: list[bytes] = []
        self._event_bytes = self._stream_bytes = 0

    @property
    def unfinished(self) -> bool:
        """Whether an event has begun and not ended. At the end of a stream, it is lost."""
        return bool(self._data or self._name or self._line.partition(b":")[0].strip())

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that this piece completes."""
        self._stream_bytes += len(chunk)
        finished = []
        for line in self._lines(chunk):
            if line:
                field, _, value = line.partition(b":")
                if field == b"data":
                    self._data.append(value.removeprefix(b" "))
                    self._event_bytes += len(line)
                elif field == b"event":
                    self._name = value.removeprefix(b" ")
            elif self._data:
                finished.append(self._dispatch())
            else:
                self._name = b""
        if self._event_bytes + len(self._line) > MAX_ANSWER_BYTES or self._stream_bytes > MAX_STREAM_BYTES:
            raise ReplyTooLarge
        return finished

    def _lines(self, chunk: bytes) -> list[bytes]:
        if chunk and (self._after_cr or b"\r" in chunk):
            halved, self._after_cr = self._after_cr, chunk.endswith(b"\r")
            chunk = chunk.removeprefix(b"\n") if halved else chunk
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = chunk.split(b"\n")
        rest = lines.pop()
        if lines and self._line:
            lines[0] = bytes(self._line) + lines[0]
            self._line.clear()
        if lines and self._first_line:
            lines[0], self._first_line = lines[0].removeprefix(BOM_UTF8), False
        self._line += rest
        return lines

    def _dispatch(self) -> Event:
        if self._event_bytes > MAX_ANSWER_BYTES:
            raise ReplyTooLarge
        data = b"\n".join(self._data).decode("utf-8", "replace")
        event = Event(self._name.decode("utf-8", "replace") or "message", data)
        self._name, self._data, self._event_bytes = b"", [], 0
        return event


async def events(reply: aiohttp.ClientResponse) -> AsyncIterator[Event]:
    """An event that the end of the stream cuts short is dropped: look for the protocol's last event."""
    parser = Parser()
    while chunk := await reply.content.readany():
        for event in parser.feed(chunk):
            yield event
