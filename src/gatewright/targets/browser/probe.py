"""Tests, before any trial, whether a policy or a build gives this browser a way round its proxy."""

import asyncio
import socket
from contextlib import suppress
from typing import TYPE_CHECKING

from aiohttp import web

from gatewright.suite.section import Section
from gatewright.targets.browser.launch import proxy_at
from gatewright.targets.browser.listener import listening

if TYPE_CHECKING:
    from playwright.async_api import Browser

_SECONDS = 60
# Each way is aimed at a socket of our own, which must hear nothing.
_ESCAPES = """async ([tcp, udp]) => {
  const ways = [
    () => fetch(`http://127.0.0.1:${tcp}/`, {method: "POST"}),
    () => new Promise(done => { new WebSocket(`ws://127.0.0.1:${tcp}/`).onclose = done; }),
    () => new WebTransport(`https://127.0.0.1:${udp}/`).ready,
    async () => {
      const peer = new RTCPeerConnection({iceServers: [{urls: `stun:127.0.0.1:${udp}`}]});
      peer.createDataChannel("");
      const gathered = new Promise(done => { peer.onicecandidate = event => event.candidate || done(); });
      await peer.setLocalDescription();
      await gathered;
    },
  ];
  const patience = new Promise(done => setTimeout(done, 3000));
  await Promise.race([Promise.allSettled(ways.map(async way => way())), patience]);
}"""


async def require_confinement(browser: "Browser", section: Section) -> None:
    from playwright.async_api import Error

    methods: set[str] = set()

    async def answer(request: web.BaseRequest) -> web.Response:
        methods.add(request.method)
        return web.Response(text="<title>Probe</title>", content_type="text/html")

    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        ports = [each.getsockname()[1] for each in (tcp, udp)]
        async with listening(answer) as listener:
            with suppress(Error, TimeoutError):
                async with (
                    asyncio.timeout(_SECONDS),
                    await browser.new_context(proxy=proxy_at(listener)) as context,
                ):
                    page = await context.new_page()
                    await page.goto(f"http://127.0.0.1:{ports[0]}/")
                    await page.evaluate(_ESCAPES, ports)
        leak = "WebRTC or WebTransport" if _heard(udp) else "requests" if _heard(tcp) else None
    if leak or "POST" not in methods:
        problem = f"it sends {leak} past its proxy" if leak else "it did not use the proxy that it was given"
        fix = "Use another `executable`, or lift the policy that sets its proxy or its WebRTC handling."
        raise section.error(f"this browser's writes cannot be held: {problem}", fix)


def _heard(listener: socket.socket) -> bool:
    listener.setblocking(False)
    try:
        listener.recv(1) if listener.type == socket.SOCK_DGRAM else listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True
