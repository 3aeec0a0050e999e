"""A request's body, within limits that hold whether or not it states its length."""

from collections.abc import AsyncIterator

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from gatewright.core.errors import InputError
from gatewright.core.text import json_line
from gatewright.files.json_data import JsonText
from gatewright.files.limits import MB

MAX_BODY_BYTES = 8 * MB


async def chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = HTTPException(413, f"the body is larger than the limit of {limit // MB:,} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            if size > limit:
                raise too_large
            yield chunk
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None


async def checked_body(request: Request) -> Receive:
    """Reads it all, and hands it on. JSON has by then passed the same reader as a dataset's."""
    body = b"".join([chunk async for chunk in chunks(request, MAX_BODY_BYTES)])
    kind = request.headers.get("content-type", "/json").partition(";")[0].strip().lower()
    if body and kind.endswith(("/json", "+json")):
        body = await run_in_threadpool(_plain_json, body)
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


def _plain_json(body: bytes) -> bytes:
    try:
        text = JsonText(body.decode("utf-8-sig"), "body")
    except UnicodeDecodeError:
        raise InputError("body", "this is not UTF-8 text", "Send JSON as UTF-8.") from None
    value = text.value()
    if not text.finished:
        raise text.error("text follows the end of the value", "Send one value.")
    return json_line(value)
