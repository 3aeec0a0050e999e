"""An OpenAI-compatible server that echoes each question after DELAY seconds.

Prints its port, serves until its standard input closes, then prints what it saw.
"""

import asyncio
import json
import socket
import sys
import time

from aiohttp import web


class EchoModel:
    def __init__(self, delay):
        self.delay = delay
        self.requests = 0
        self.first_request = self.last_reply = 0.0

    async def complete(self, request):
        self.requests += 1
        self.first_request = self.first_request or time.monotonic()
        body = await request.json()
        await asyncio.sleep(self.delay)
        self.last_reply = time.monotonic()
        message = {"role": "assistant", "content": f"You asked: {body['messages'][-1]['content']}"}
        return web.json_response(
            {
                "id": f"chatcmpl-{self.requests}",
                "object": "chat.completion",
                "created": int(time.time()),
                "model": body["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 12, "completion_tokens": 9, "total_tokens": 21},
            }
        )


async def serve(delay):
    model = EchoModel(delay)
    app = web.Application()
    app.router.add_post("/v1/chat/completions", model.complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=1024).start()
    print(listener.getsockname()[1], flush=True)

    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()
    print(json.dumps({"requests": model.requests, "busy_s": model.last_reply - model.first_request}))


if __name__ == "__main__":
    asyncio.run(serve(delay=float(sys.argv[1])))
