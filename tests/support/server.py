"""Scripted HTTP servers on a real loopback socket."""

import asyncio
import inspect
import json
import socket
import threading
from dataclasses import dataclass

import pytest
from aiohttp import web


@dataclass
class Seen:
    """A request as the server got it. `number` counts from 0."""

    number: int
    raw: web.BaseRequest
    body: bytes

    @property
    def headers(self):
        return self.raw.headers

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def prompt(self):
        return self.json["messages"][-1]["content"]


class Server:
    """`script(seen)`, plain or async, returns a response, JSON data, or the text of a chat completion."""

    def __init__(self, script):
        self.script = script
        self.seen = []
        self.in_flight = self.peak = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._runner = self._call(self._start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def model(self, name="openai/gpt-5.4-mini", **options):
        """A `model` target that talks to this server."""
        return {"model": name, "base_url": f"{self.url}/v1", **options}

    def close(self):
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.05)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
        return runner

    async def _handle(self, request):
        body = await request.content.read()
        self.seen.append(seen := Seen(len(self.seen), request, body))
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            reply = self.script(seen)
            reply = await reply if inspect.isawaitable(reply) else reply
        finally:
            self.in_flight -= 1
        if isinstance(reply, web.StreamResponse):
            return reply
        return web.json_response(completion(reply) if isinstance(reply, str) else reply)


def completion(content, *, finish_reason="stop", tokens=(10, 5), model="gpt-5.4-mini-2026-03-17", **message):
    usage = tokens and {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return {"model": model, "choices": [choice], "usage": usage}


def rejection(status, message="no", headers=None, **error):
    return web.json_response({"error": {"message": message, **error}}, status=status, headers=headers)


@pytest.fixture
def serve():
    """Starts a `Server` for a script; by default one that echoes the prompt."""
    servers = []

    def start(script=lambda seen: seen.prompt):
        servers.append(Server(script))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def closed_url():
    """A loopback port that this test holds, and where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{holder.getsockname()[1]}"
