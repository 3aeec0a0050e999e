"""Reads an app's answer from a stream of Server-Sent Events."""

import asyncio
from contextlib import suppress
from typing import Any

import aiohttp

from gatewright.core.answer import Answer
from gatewright.core.failure import Category, Failure
from gatewright.targets.apps.deltas import Deltas
from gatewright.targets.apps.findings import Findings
from gatewright.targets.apps.reading import Reading, paths_in
from gatewright.targets.apps.reply import ms_since
from gatewright.targets.sse import Event, Parser
from gatewright.targets.transport import broke_off, json_or_text

# A server may leave a finished stream open. It gets longer while the cost or usage is still to come.
LINGER_SECONDS, LINGER_FOR_COST_SECONDS = 1.0, 5.0
_END_MARK = "[DONE]"
_KINDS_KEPT = 50


class Stream:
    """One reply. Times count from `started`."""

    def __init__(self, reading: Reading, started: float) -> None:
        self._reading, self._started = reading, started
        self._parser = Parser()
        self._findings = Findings()
        self._deltas = Deltas()
        self._samples: dict[str, Any] = {}
        self._unnamed_are_deltas = reading.parts.keys().isdisjoint(("output", "delta"))
        self._first_byte_ms: float | None = None
        self._first_token_ms: float | None = None
        self._done = False
        # Whether something that comes at the end, such as the cost, followed the last piece of text.
        self._signed_off = False

    async def read(self, reply: aiohttp.ClientResponse) -> Answer | Failure:
        try:
            while not (self._done or self._findings.error) and (chunk := await reply.content.readany()):
                self._feed(chunk)
        except aiohttp.ClientError as error:
            self._findings.error = broke_off(error)
            return self._result()
        finished_ms = ms_since(self._started)
        left_open = not (reply.content.at_eof() or await self._linger(reply))
        return self._result(finished_ms if left_open else None)

    async def _linger(self, reply: aiohttp.ClientResponse) -> bool:
        """Take in what follows the end of the answer. False if the server does not close the stream."""
        since = asyncio.get_running_loop().time()
        with suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout_at(since + self._patience()) as limit:
                while chunk := await reply.content.readany():
                    self._feed(chunk)
                    limit.reschedule(since + self._patience())
                return True
        return False

    def _patience(self) -> float:
        parts, found = self._reading.parts, self._findings
        awaited = ("cost" in parts and found.cost is None) or ("usage" in parts and not found.counts)
        return LINGER_FOR_COST_SECONDS if awaited and not found.error else LINGER_SECONDS

    def _feed(self, chunk: bytes) -> None:
        events = self._parser.feed(chunk)
        if self._first_byte_ms is None and (events or self._parser.unfinished):
            self._first_byte_ms = ms_since(self._started)
        for event in events:
            self._take(event)

    def _take(self, event: Event) -> None:
        name, data = event.name, json_or_text(event.data)
        if name not in self._samples and len(self._samples) < _KINDS_KEPT:
            self._samples[name] = data
        for part, find, whole in self._reading.probes_for(name):
            if whole and part == "delta":
                self._take_whole(event, data)
            elif whole and part in ("done", "error"):
                self._found(part, data or name)
            elif (value := find(data)) is not None:
                self._found(part, value)
        if self._unnamed_are_deltas and name == "message":
            self._take_whole(event, data)
        if data == _END_MARK:
            self._done |= "done" not in self._reading.parts
        elif self._reading.heeds_errors and (error := _error_in(name, data)):
            self._findings.add("error", error)

    def _take_whole(self, event: Event, data: Any) -> None:
        if data != _END_MARK and not (data and isinstance(data, dict)):
            self._deltas.add_bare(event.data, data)
            self._text_arrived(data)

    def _found(self, part: str, value: Any) -> None:
        if part == "delta":
            self._text_arrived(self._deltas.add(value))
        elif part == "done":
            self._done |= value is not False and value != ""
        else:
            self._findings.add(part, value)
            if part == "output":
                self._text_arrived(value)
            self._signed_off |= part in ("cost", "usage")

    def _text_arrived(self, text: Any) -> None:
        if text != "":
            self._signed_off = False
            if self._first_token_ms is None:
                self._first_token_ms = ms_since(self._started)

    def _result(self, latency_ms: float | None = None) -> Answer | Failure:
        answer = self._findings.answer(self._first_byte_ms, self._first_token_ms)
        answer.latency_ms = latency_ms
        if answer.output is None:
            answer.output = self._deltas.text()
        return self._findings.failure(answer) or self._shortfall(answer) or answer

    def _shortfall(self, answer: Answer) -> Failure | None:
        """What shows that the stream did not bring a whole answer."""
        reading = self._reading
        cut = " in the middle of an event" if self._parser.unfinished and not self._done else ""
        if answer.output is None and not (answer.tools and self._unnamed_are_deltas):
            sought = reading.quoted("output", "delta")
            advice = (
                f"{sought} found nothing" if sought else "`read.delta` or `read.output` must say where it is"
            )
            message = f"the stream ended{cut} without an answer: {advice}. Its events have {self._paths()}"
            return Failure(Category.NO_ANSWER, message, answer)
        if self._done:
            return None
        if "done" in reading.parts:
            message = (
                f"the stream ended{cut} before {reading.quoted('done')}. Its events have {self._paths()}"
            )
            return Failure(Category.TRUNCATED, message, answer)
        if "output" in reading.parts and self._findings.output is None and not self._signed_off:
            message = (
                f"the stream ended{cut} before {reading.quoted('output')}. Its events have {self._paths()}"
            )
            return Failure(Category.NO_ANSWER, message, answer)
        return Failure(Category.TRUNCATED, f"the stream ended{cut}", answer) if cut else None

    def _paths(self) -> str:
        return paths_in({name: data} for name, data in self._samples.items())


def _error_in(name: str, data: Any) -> Any:
    if name == "error":
        return data or name
    return data.get("error") if name == "message" and isinstance(data, dict) else None
