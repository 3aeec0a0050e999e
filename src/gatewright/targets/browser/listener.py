"""The socket that a context uses as its proxy. Tunnels end here, so that what they carry can be read."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache
from logging import CRITICAL, Logger

from aiohttp import web
from yarl import URL

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
_TLS_HANDSHAKE = b"\x16"
_MAX_HEAD_BYTES = 2**18
# What is not HTTP is dropped, and that is no news.
_QUIET = Logger(__name__, CRITICAL)


@asynccontextmanager
async def listening(handler: Handler) -> AsyncIterator[socket.socket]:
    loop = asyncio.get_running_loop()
    limits = {"max_line_size": _MAX_HEAD_BYTES, "max_field_size": _MAX_HEAD_BYTES}
    server = web.Server(handler, handler_cancellation=True, access_log=None, logger=_QUIET, **limits)  # type: ignore[arg-type]
    greetings: set[asyncio.Task[None]] = set()

    def accept() -> None:
        with suppress(OSError):
            greetings.add(task := loop.create_task(_hand_over(listener.accept()[0], server)))
            task.add_done_callback(greetings.discard)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        loop.add_reader(listener, accept)
        try:
            yield listener
        finally:
            loop.remove_reader(listener)
            for task in greetings:
                task.cancel()
            for connection in server.connections:
                if connection.transport:
                    connection.transport.abort()
            await asyncio.gather(*greetings, server.shutdown(1), return_exceptions=True)


def address_of(request: web.BaseRequest) -> URL:
    """Exactly as the browser spelt it. Inside a tunnel, a request names only its path."""
    origin = f"{request.scheme}://{request.host}" if request.raw_path.startswith("/") else ""
    return URL(origin + request.raw_path, encoded=True)


async def _hand_over(connection: socket.socket, server: web.Server) -> None:
    loop, tls = asyncio.get_running_loop(), None
    connection.setblocking(False)
    try:
        if await _peek(connection) == b"C":  # CONNECT
            head = b""
            while not head.endswith(b"\r\n\r\n"):
                if not (more := await loop.sock_recv(connection, 4096)) or len(head) > _MAX_HEAD_BYTES:
                    raise ConnectionAbortedError
                head += more
            await loop.sock_sendall(connection, b"HTTP/1.1 200 OK\r\n\r\n")
            tls = _own_certificate() if await _peek(connection) == _TLS_HANDSHAKE else None
        await loop.connect_accepted_socket(server, connection, ssl=tls)
    except (OSError, asyncio.CancelledError):
        connection.close()


async def _peek(connection: socket.socket) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection, readable.set)
    try:
        await readable.wait()
    finally:
        loop.remove_reader(connection)
    return connection.recv(1, socket.MSG_PEEK)


@cache
def _own_certificate() -> ssl.SSLContext:
    """Made for this process and trusted by nothing else. The gateway checks the site's real one."""
    import trustme

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("gateway.invalid").configure_cert(context)
    return context
