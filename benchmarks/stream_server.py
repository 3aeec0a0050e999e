"""Streams a chat answer as Server-Sent Events, at the times that each request asks for.

It is a bare protocol with timers, so that its own work delays an event as little as possible.
Prints its port, serves until its standard input closes, then prints what it saw.
"""

import asyncio
import json
import re
import resource
import sys

WORDS = 20
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
END = b"0\r\n\r\n"
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def chunk(name, **data):
    event = f"event: {name}\ndata: {json.dumps(data)}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(event), event)


OPENING = [chunk("thinking", tool="orders"), *[chunk("answer_delta", text="word ")] * WORDS]
CLOSING = chunk("complete", total_cost_usd=0.001) + END
seen = {"requests": 0, "connections": 0, "open": 0, "peak": 0}


class Chat(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.received = transport, b""
        seen["connections"] += 1

    def data_received(self, data):
        self.received += data
        head, blank, body = self.received.partition(b"\r\n\r\n")
        if blank and len(body) >= int(LENGTH.search(head)[1]):
            self.received = b""
            self.begin(**json.loads(body)["input"])

    def begin(self, question, first_ms, last_ms):
        started = asyncio.get_running_loop().time()
        seen["requests"] += 1
        seen["open"] += 1
        seen["peak"] = max(seen["peak"], seen["open"])
        events = [*OPENING, chunk("answer", text=f"You asked: {question}") + CLOSING]
        if not last_ms:
            self.send([HEAD + b"".join(events)], 0, 0)
            return
        self.transport.write(HEAD)
        first, gap = started + first_ms / 1000, (last_ms - first_ms) / 1000 / (len(events) - 1)
        asyncio.get_running_loop().call_at(first, self.send, events, first, gap)

    def send(self, events, due, gap):
        self.transport.write(events[0])
        if events[1:] and not self.transport.is_closing():
            asyncio.get_running_loop().call_at(due + gap, self.send, events[1:], due + gap, gap)
        else:
            seen["open"] -= 1


async def serve():
    server = await asyncio.get_running_loop().create_server(Chat, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    print(json.dumps(seen))


if __name__ == "__main__":
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    asyncio.run(serve())
