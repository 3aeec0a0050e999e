"""`http: URL`: an app that answers a POST with JSON, text or Server-Sent Events."""

import json
from functools import partial
from time import monotonic
from typing import Any
from uuid import uuid4, uuid5

import aiohttp
from jinja2 import StrictUndefined
from pydantic import Field

from gatewright.core.answer import Answer
from gatewright.core.errors import InputError
from gatewright.core.failure import Category, Failure
from gatewright.suite.section import Section
from gatewright.suite.templating.template import Template
from gatewright.targets.apps.endpoint import Endpoint, Headers
from gatewright.targets.apps.launcher import Launcher
from gatewright.targets.apps.program import CommandLine, Program, Variables
from gatewright.targets.apps.reading import Reading, ReadSettings
from gatewright.targets.apps.reply import read_rejection, read_whole
from gatewright.targets.apps.stream import Stream
from gatewright.targets.base import Host, Request, Target, TargetSettings
from gatewright.targets.transport import Transport

# Under the time after which common servers close an idle connection; Gunicorn's is 2 s.
_IDLE_SECONDS = 1
_NAMES = ("input", "session", "user")
_NO_USER = StrictUndefined("there is a `user` only under `gatewright load`, with `load.users`")


class _AnyUser(dict[str, str]):
    """Stands for test users, which do not exist yet when cases are validated."""

    def __missing__(self, field: str) -> str:
        return field


class HttpSettings(TargetSettings):
    http: str = Field(description="The URL to POST to.")
    headers: Headers = Field({}, description="Values are templates.")
    body: Any = Field(None, description='Sent as JSON; values are templates. Default: {"input": the input}.')
    read: ReadSettings | None = Field(None, description="JMESPath expressions over the reply or each event.")
    keep_alive: bool = Field(False, description="Use connections again, which saves their handshakes.")
    start: CommandLine | None = Field(None, description="A command that serves the app during the run.")
    start_timeout: float = Field(60, gt=0, description="Seconds for the app to begin listening.")
    env: Variables = Field({}, description="Variables to add to the environment of `start`.")


class HttpTarget(Target):
    settings_type = HttpSettings
    provider = "http"
    barrier = "cooperative"
    price_hint = "Give the target `read: {cost: ...}` or a `cost_per_call`, or remove `budget_usd`."

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings = self.settings = section.parse(HttpSettings)
        self._endpoint = Endpoint(section["http"], section["headers"], host.environment, _NAMES)
        self.label = str(section["http"].raw)
        self._body = None if settings.body is None else Template.at(section["body"], _NAMES)
        self._reading = Reading(section["read"])
        self.priced, self.reports_tools = "cost" in self._reading.parts, "tools" in self._reading.parts
        names = self._endpoint.template_names | (self._body.names if self._body else set())
        self._sessions, self._has_sessions = uuid4(), "session" in names
        self._program: Program | None = None
        self._launcher: Launcher | None = None
        if settings.start is not None:
            self._program = Program(section["start"], section["env"], host.environment)
        elif settings.env:
            raise section["env"].error("`env` is for a `start` command, and there is none", "Remove it.")
        if self._body and not names:
            self.notes.append("the body never uses {{ input }}, so every case sends the same request")

    def contents(self) -> dict[str, str]:
        return self._program.contents() if self._program else {}

    def validate(self, input: Any) -> None:
        self.validate_as(_AnyUser() if self.host.has_users else _NO_USER, input)

    def validate_as(self, user: Any, input: Any) -> None:
        values = {"input": input, "session": "", "user": user}
        self._endpoint.headers(values)
        self._payload(values)

    async def open(self) -> None:
        url = self._endpoint.url
        # An app that crashes on a request looks just like one that closed an idle connection as the request
        # set out. A new connection for each request leaves one meaning, and no reason to send it twice.
        self._transport = Transport(
            url,
            on_break=Category.APP_ERROR,
            on_drop=Category.APP_ERROR,
            idle_seconds=_IDLE_SECONDS if self.settings.keep_alive else 0,
        )
        if self._program:
            self._launcher = Launcher(self._program, url, self.settings.start_timeout)
            try:
                await self._launcher.serving()
            except BaseException:
                await self.close()
                raise

    async def close(self) -> None:
        try:
            await self._transport.close()
        finally:
            if self._launcher:
                await self._launcher.close()

    async def attempt(self, request: Request) -> Answer | Failure:
        if self._launcher:
            try:
                await self._launcher.serving()
            except InputError as error:
                return Failure(Category.APP_ERROR, f"after a crash, {error.problem}", billable=False)
        values = {"input": request.input, "user": request.user}
        if self._has_sessions:
            values["session"] = str(uuid5(self._sessions, f"{request.repeat}:{request.case_id}"))
        headers = self._endpoint.headers(values)
        if request.traceparent:
            headers = headers | {"traceparent": request.traceparent}
        read = partial(self._read, monotonic())
        result = await self._transport.post(self._endpoint.url, headers, self._payload(values), read)
        if self._launcher and isinstance(result, Failure) and not result.message.startswith("HTTP"):
            await self._launcher.notice_a_crash()
        return result

    def _payload(self, values: dict[str, Any]) -> bytes:
        return json.dumps(self._body.render(values) if self._body else {"input": values["input"]}).encode()

    async def _read(self, started: float, reply: aiohttp.ClientResponse) -> Answer | Failure:
        if reply.status >= 300:
            return await read_rejection(reply, self._reading)
        if reply.content_type == "text/event-stream":
            return await Stream(self._reading, started).read(reply)
        return await read_whole(reply, self._reading, started)
