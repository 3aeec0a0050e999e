"""Reads a provider's reply, whole or streamed, into an answer or a failure."""

import json
from contextlib import suppress
from time import monotonic
from typing import Any

import aiohttp

from gatewright.core.answer import Answer
from gatewright.core.failure import Category, Failure
from gatewright.core.text import as_text
from gatewright.targets.answers import settled
from gatewright.targets.providers.draft import Draft
from gatewright.targets.providers.wire import Wire
from gatewright.targets.rejections import error_within, provider_rejection
from gatewright.targets.sse import Event
from gatewright.targets.transport import json_or_text, read_body

# What reading data of the wrong shape raises.
WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError, RecursionError)
_HEARTBEATS = frozenset({"ping", "keepalive"})


async def read_whole(wire: Wire, reply: aiohttp.ClientResponse) -> Answer | Failure:
    body = await read_body(reply)
    if reply.status != 200:
        return provider_rejection(reply.status, reply.headers, body)
    draft = Draft()
    try:
        if _reports_error(body):
            draft.error = body
            draft.count(body.get("usage") if isinstance(body, dict) else None)
        else:
            wire.read(body, draft)
        return _outcome(draft, draft.answer(wire.usage(draft.counts)), reply)
    except WRONG_SHAPE:
        return _malformed(wire, as_text(body))


async def read_stream(wire: Wire, started: float, reply: aiohttp.ClientResponse) -> Answer | Failure:
    """`started` is when the request was sent."""
    if reply.status != 200 or reply.content_type == "application/json":
        return await read_whole(wire, reply)
    draft, clock, last = Draft(), _Clock(started), ""
    try:
        # A connection that breaks is a stream that ends: what counts is whether its last event came.
        with suppress(aiohttp.ClientError):
            async for event in wire.events(reply):
                last = event.data
                if event.name == "error" or (last.strip() and event.name not in _HEARTBEATS):
                    _enter(wire, event, draft)
                    clock.note(draft)
                if draft.closed or draft.error:
                    break
        if not draft.complete:
            draft.counts.clear()  # those from the start of a stream would understate its cost
        answer = clock.timed(draft.answer(wire.usage(draft.counts)))
        if not (draft.complete or draft.error):
            return Failure(Category.UNAVAILABLE, "the stream ended before the answer was complete", answer)
        return _outcome(draft, answer, reply)
    except WRONG_SHAPE:
        return _malformed(wire, last)


def _enter(wire: Wire, event: Event, draft: Draft) -> None:
    if event.name == "error":
        draft.error = json_or_text(event.data) or "no message"
    elif event.data.strip() == "[DONE]":
        wire.add("[DONE]", {}, draft)
    elif _reports_error(data := json.loads(event.data)):
        draft.error = data
    else:
        wire.add(data.get("type") or event.name, data, draft)


def _reports_error(body: Any) -> bool:
    body = body[0] if isinstance(body, list) else body
    return bool(body.get("error")) or body.get("type") == "error"


def _outcome(draft: Draft, answer: Answer, reply: aiohttp.ClientResponse) -> Answer | Failure:
    if not draft.error:
        return draft.judged(answer)
    failure = error_within(reply.headers, draft.error)
    failure.partial = answer
    return failure


def _malformed(wire: Wire, text: str) -> Failure:
    return Failure(Category.UNAVAILABLE, f"the reply is not in the {wire.name} format: {text or '(empty)'}")


class _Clock:
    """When the first data came, and the first of the answer itself: reasoning does not count."""

    def __init__(self, started: float) -> None:
        self._started = started
        self._first_byte: float | None = None
        self._first_call: float | None = None
        self._pieces: list[tuple[str, float]] = []

    def note(self, draft: Draft) -> None:
        now = round((monotonic() - self._started) * 1000, 3)
        self._pieces += [(piece, now) for piece in draft.text[len(self._pieces) :]]
        if self._first_byte is None:
            self._first_byte = now
        if self._first_call is None and draft.calls:
            self._first_call = now

    def timed(self, answer: Answer) -> Answer:
        firsts = [time for time in (self._first_text(), self._first_call) if time is not None]
        answer.first_byte_ms, answer.first_token_ms = self._first_byte, min(firsts, default=None)
        return answer

    def _first_text(self) -> float | None:
        text = "".join(piece for piece, _ in self._pieces)
        if isinstance(answer := settled(Answer(text)), Answer):
            before = len(text) - len(answer.output)
            for piece, time in self._pieces:
                if (before := before - len(piece)) < 0:
                    return time
        return None
