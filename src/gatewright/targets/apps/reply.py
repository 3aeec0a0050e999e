"""Reads an app's reply that comes in one piece: JSON, text or an error status."""

from contextlib import suppress
from time import monotonic
from typing import Any

import aiohttp

from gatewright.core.answer import Answer
from gatewright.core.failure import Category, Failure
from gatewright.targets.apps.endpoint import app_rejection
from gatewright.targets.apps.findings import Findings
from gatewright.targets.apps.reading import Reading, paths_in
from gatewright.targets.transport import ReplyTooLarge, json_or_text, read_bytes


def ms_since(started: float) -> float:
    return round((monotonic() - started) * 1000, 3)


async def read_rejection(reply: aiohttp.ClientResponse, reading: Reading) -> Failure:
    text = ""
    with suppress(aiohttp.ClientError, ReplyTooLarge, LookupError):  # the status decides whose fault it is
        text = _decoded(await read_bytes(reply), reply)
    failure = app_rejection(reply.status, reply.headers, text)
    if "cost" in reading.parts and (cost := _findings_in(json_or_text(text), reading).cost) is not None:
        failure.partial, failure.billable = Answer(None, cost_usd=cost, cost_source="provider"), True
    return failure


async def read_whole(reply: aiohttp.ClientResponse, reading: Reading, started: float) -> Answer | Failure:
    start = await reply.content.readany()
    first_byte_ms = ms_since(started)
    text = _decoded(await read_bytes(reply, start), reply)
    if not text.strip():
        return Failure(Category.NO_ANSWER, f"the reply (HTTP {reply.status}) is empty")
    # Parsed whatever its type, since many servers label their JSON as text.
    data = json_or_text(text)
    is_json = reply.content_type.endswith(("/json", "+json"))
    if is_json and data is text:
        return Failure(Category.APP_ERROR, f"the reply is labelled as JSON, and is not: {text}")
    findings = _findings_in(data, reading)
    if not (expected := reading.quoted("output" if "output" in reading.parts else "delta")):
        findings.add("output", data if is_json else text)
    answer = findings.answer(first_byte_ms, first_byte_ms if findings.output is text else None)
    if failure := findings.failure(answer):
        return failure
    if expected and answer.output is None and not answer.tools:
        holds = f"is {reply.content_type}: {text}" if data is text else f"has {paths_in([data])}"
        return Failure(Category.NO_ANSWER, f"{expected} found nothing in the reply, which {holds}", answer)
    return answer


def _findings_in(data: Any, reading: Reading) -> Findings:
    findings = Findings()
    for part, expression in reading.parts.items():
        if (value := expression.find(data)) is not None:
            findings.add(part, value)
    if reading.heeds_errors and isinstance(data, dict):
        findings.add("error", data.get("error"))
    return findings


def _decoded(body: bytearray, reply: aiohttp.ClientResponse) -> str:
    return body.decode(reply.charset or "utf-8", "replace").removeprefix("\ufeff")
