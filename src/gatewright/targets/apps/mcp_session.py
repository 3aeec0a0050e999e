"""One session with an MCP server, through the official package. Importing this needs the `mcp` extra."""

import asyncio
import logging
import ssl
from contextlib import AsyncExitStack
from typing import Any

import httpx2
from mcp import Client, ConnectionClosedError, StdioServerParameters, Tool, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import SessionNotFoundError
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents

from gatewright.core.answer import Answer
from gatewright.core.errors import described
from gatewright.core.failure import Category, Failure
from gatewright.core.text import as_text
from gatewright.targets.answers import MAX_ANSWER_BYTES
from gatewright.targets.apps.endpoint import EXTERNAL_STATUS, Endpoint, app_rejection
from gatewright.targets.apps.log import Log
from gatewright.targets.apps.program import Program
from gatewright.targets.trace_context import inside_trace
from gatewright.targets.transport import CONNECT_SECONDS, json_or_text, proxy_for

_START_SECONDS, _HANDSHAKE_SECONDS, _CLOSE_SECONDS = 60, 15, 10
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)

# Without a handler, Python prints the package's warnings, and they quote what the server sent.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class _Rejected(httpx2.RequestError):
    """Carries an HTTP status to the caller. The package would report them all as one internal error."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.category)
        self.failure = failure


class Session:
    """The client lives in a task of its own: it must be left where it was entered, and it cancels that
    task when its connection fails.
    """

    def __init__(self, server: Endpoint | Program) -> None:
        self._server = server
        self._log = Log(server.environment) if isinstance(server, Program) else None
        self._over = asyncio.Event()
        self._tools: asyncio.Future[dict[str, Tool] | Failure] = asyncio.get_running_loop().create_future()
        self.task = asyncio.create_task(self._hold())

    @property
    def over(self) -> bool:
        return self._over.is_set()

    async def tools(self) -> dict[str, Tool] | Failure:
        """Waits for the handshake."""
        return await asyncio.shield(self._tools)

    async def call(self, tool: str, arguments: dict[str, Any], traceparent: str | None) -> Answer | Failure:
        meta: Any = {"traceparent": traceparent} if traceparent else None
        try:
            # The package overwrites `meta` with the current span, if there is one.
            with inside_trace(traceparent):
                result = await self._client.call_tool(tool, arguments, meta=meta)
        except Exception as error:
            # Over HTTP, a lost connection is one request's affair.
            if isinstance(error, SessionNotFoundError) or (
                self._log and isinstance(error, ConnectionClosedError)
            ):
                self._over.set()
            return self._failure(error)
        return _answer(result)

    async def close(self) -> None:
        self._over.set()
        if self._tools.done():
            await asyncio.wait([self.task], timeout=_CLOSE_SECONDS)
        self.task.cancel()
        await asyncio.wait([self.task], timeout=_CLOSE_SECONDS)

    async def _hold(self) -> None:
        limit = _START_SECONDS if self._log else _HANDSHAKE_SECONDS
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(limit):
                    self._client = await stack.enter_async_context(Client(await self._transport(stack)))
                    self._tools.set_result(await self._list_tools())
                await self._over.wait()
        except TimeoutError:
            category = Category.APP_ERROR if self._log else Category.UNREACHABLE
            self._fail(Failure(category, self._with_log(f"the server did not answer within {limit} s")))
        except Exception as error:
            self._fail(self._failure(error))
        finally:
            self._over.set()

    def _fail(self, failure: Failure) -> None:
        if not self._tools.done():
            failure.billable = False
            self._tools.set_result(failure)

    async def _transport(self, stack: AsyncExitStack) -> Any:
        server = self._server
        if isinstance(server, Program):
            assert self._log
            command, *args = server.argv
            spawn = StdioServerParameters(command=command, args=args, env=server.variables, cwd=server.folder)
            return stdio_client(spawn, stack.enter_context(self._log).writer)
        http = httpx2.AsyncClient(
            headers=httpx2.Headers(server.headers({}), encoding="utf-8"),
            timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
            # As for the `http` target: on a new connection, a drop cannot be an idle one's closing.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
            event_hooks={"response": [_raise_if_external]},
            proxy=proxy_for(server.url),
            verify=ssl.create_default_context(),
            trust_env=False,
        )
        return streamable_http_client(
            str(server.url),
            http_client=await stack.enter_async_context(http),
            max_sse_event_size=MAX_ANSWER_BYTES,
            keep_open_on_network_error=True,
        )

    async def _list_tools(self) -> dict[str, Tool]:
        page = await self._client.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await self._client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        return {tool.name: tool for tool in tools}

    def _failure(self, error: BaseException) -> Failure:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(cause := error.__cause__, _Rejected):
            return cause.failure
        if isinstance(error, SessionNotFoundError):
            return Failure(Category.UNAVAILABLE, "the server has lost the session", billable=False)
        if isinstance(cause, _NEVER_SENT):
            return Failure(Category.UNREACHABLE, described(cause), billable=False)
        if isinstance(error, ConnectionClosedError):
            return Failure(Category.APP_ERROR, self._with_log(f"the server gave no reply ({error})"))
        return Failure(Category.APP_ERROR, described(error))

    def _with_log(self, message: str) -> str:
        return self._log.after(message) if self._log else message


async def _raise_if_external(reply: httpx2.Response) -> None:
    if reply.status_code in EXTERNAL_STATUS:
        await reply.aread()
        raise _Rejected(app_rejection(reply.status_code, reply.headers, reply.text))


def _answer(result: CallToolResult) -> Answer | Failure:
    blocks = [each.resource if isinstance(each, EmbeddedResource) else each for each in result.content]
    text = "\n".join(each.text for each in blocks if isinstance(each, TextContent | TextResourceContents))
    data = result.structured_content
    if result.is_error:
        return Failure(Category.APP_ERROR, f"the tool failed: {text or as_text(data or 'no message')}")
    # Servers wrap a value that is not a mapping as {"result": value}, and leave it bare in the text.
    if isinstance(data, dict) and data.keys() == {"result"} and json_or_text(text) != data:
        return Answer(data["result"])
    return Answer(text if data is None else data)
