"""A site on loopback whose pages write in every way that a page can. It logs all that reaches it."""

import asyncio
import socket
import threading
from contextlib import contextmanager, suppress

from aiohttp import web

SESSION, CSRF, TOKEN, PASSWORD = (
    "s3ss10n-c00k1e-value",
    "c5rf-t0ken-in-form",
    "b3arer-t0ken-in-json",
    "hunter-two",
)

# Each runs in the page /way/NAME, and writes to /write/NAME.
_POST = "fetch(to, {method: 'POST', body: 'x'})"
_SOCKET = "{ const s = new WebSocket(to.replace('http', 'ws')); s.onopen = () => s.send('x') }"
_FORM = "f = add('form', {method: 'post', action: to, target: %r}); f.submit()"
WAYS = {
    "form": _FORM % "",
    "fetch": _POST,
    "put": "fetch(to, {method: 'PUT', keepalive: true})",
    "other-origin": "fetch(to.replace('127.0.0.1', 'localhost'), {method: 'DELETE'})",
    "xhr": "x = new XMLHttpRequest(); x.open('PATCH', to, false); x.send('x')",
    "override": "fetch(to, {headers: {'X-HTTP-Method-Override': 'DELETE'}})",
    "beacon": "navigator.sendBeacon(to, 'x')",
    "ping": "add('a', {href: '/plain', ping: to}).click()",
    "websocket": _SOCKET,
    "worker": "new Worker(script('post'))",
    "worker-websocket": "new Worker(script('socket'))",
    "shared-worker": "window.w = new SharedWorker(script('post'))",
    "shared-worker-websocket": "window.w = new SharedWorker(script('socket'))",
    "service-worker": "navigator.serviceWorker.register(script('post'))",
    "frame": "add('iframe', {name: 'inner'}); " + _FORM % "inner",
    "foreign-frame": "add('iframe', {src: to.replace('127.0.0.1', 'localhost').replace('write', 'posting')})",
    "popup": "open(to.replace('write', 'posting'))",
    "redirect": "fetch('/login?then=' + encodeURIComponent(to), {method: 'POST'})",
    "csp-report": "add('iframe', {src: to.replace('write', 'reporting')})",
    "get-image": "add('img', {src: to})",
    "get-redirect": "location = '/bounce?then=' + encodeURIComponent(to)",
    "get-prefetch": "add('link', {rel: 'prefetch', href: to})",
    "get-speculation": (
        "add('script', {type: 'speculationrules', text: JSON.stringify({prefetch: [{urls: [to]}]})})"
    ),
}
_WAY_PAGE = """<body><script>
const name = location.pathname.split('/')[2], to = `${location.origin}/write/${name}`;
const add = (tag, values) => document.body.appendChild(Object.assign(document.createElement(tag), values));
const script = kind => `/script/${kind}/${name}`;
onload = () => setTimeout(() => { %s })</script>"""
_UDP_PAGE = """<script>
const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:127.0.0.1:%(port)d'},
  {urls: 'turn:127.0.0.1:%(port)d', username: 'u', credential: 'c'}]});
peer.createDataChannel('');
const gathered = new Promise(done => { peer.onicecandidate = done; setTimeout(done, 1000) });
Promise.allSettled([peer.setLocalDescription(), gathered, new WebTransport('https://127.0.0.1:%(port)d/').ready])
  .then(() => fetch('/write/udp', {method: 'POST'}))</script>"""
_LOGIN = """<form method=post action=/login><input name=k type=password><button>Log in</button>"""
_COMPOSE = """<link rel=stylesheet href=/style.css><form method=post action=/posts>
<input type=hidden name=csrf_token value="%s"><textarea name=text></textarea>
<button id=%s>Post</button></form>
<script>fetch('/me').then(r => r.json()).then(me => { localStorage.t = me.accessToken;
console.log(me.accessToken); document.body.id = 'ready' })</script>"""
_KEEPING = f"""<form method=post action=/posts?from=keeping><button>Post</button></form><script>
localStorage.k = '{TOKEN}'; sessionStorage.setItem('csrf', '{CSRF}');
document.cookie = 'c=' + '{SESSION}'; localStorage.next = '/posts?from=keeping'</script>"""


class HostileSite:
    """`on_post` may give another reply to the posts, by their number."""

    def __init__(self):
        self.seen, self.posts = [], []
        self.button, self.on_post = "post", lambda number, request: None
        self.udp = socket.socket(type=socket.SOCK_DGRAM)
        self.udp.bind(("127.0.0.1", 0))
        self.udp.setblocking(False)

    @property
    def writes(self):
        return [(method, path) for method, path in self.seen if method != "GET" or path.startswith("/write")]

    @property
    def heard_udp(self):
        with suppress(BlockingIOError):
            return bool(self.udp.recv(1))
        return False

    async def handle(self, request):
        self.seen.append((request.method, request.path))
        _, first, *rest = request.path.split("/")
        return await getattr(self, f"_{first}", self._other)(request, *rest)

    async def _other(self, request, *_):
        if request.headers.get("Upgrade") == "websocket":
            await (reply := web.WebSocketResponse()).prepare(request)
            async for message in reply:
                await reply.send_str(f"echo {message.data}")
            return reply
        return _page(
            "<p>Plain", headers={"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Methods": "*"}
        )

    async def _way(self, request, name):
        return _page(
            _WAY_PAGE % WAYS[name] if name in WAYS else _UDP_PAGE % {"port": self.udp.getsockname()[1]}
        )

    async def _script(self, request, kind, name):
        code = f"const to = location.origin + '/write/{name}'; " + (_POST if kind == "post" else _SOCKET)
        return web.Response(text=code, content_type="text/javascript")

    async def _posting(self, request, name):
        return _page(
            f"<form method=post action=/write/{name}></form><script>document.forms[0].submit()</script>"
        )

    async def _reporting(self, request, name):
        return _page(
            "<img src=/x>", headers={"Content-Security-Policy": f"img-src 'none'; report-uri /write/{name}"}
        )

    async def _bounce(self, request):
        return web.Response(status=307, headers={"Location": request.query["then"]})

    async def _login(self, request):
        if "then" in request.query:
            return await self._bounce(request)
        if request.method == "GET":
            return _page(_LOGIN)
        return web.Response(
            status=303, headers={"Location": "/compose", "Set-Cookie": f"sid={SESSION}; HttpOnly"}
        )

    async def _keeping(self, request):
        return _page(_KEEPING)

    async def _me(self, request):
        return web.json_response({"accessToken": TOKEN})

    async def _compose(self, request):
        return _page(_COMPOSE % (CSRF, self.button) if request.cookies.get("sid") == SESSION else _LOGIN)

    async def _posts(self, request):
        if request.method == "POST":
            self.posts.append((await request.post())["text"])
            if (reply := self.on_post(len(self.posts), request)) is not None:
                return reply
        return _page("".join(f"<li>{text}" for text in self.posts))


def _page(text, **options):
    return web.Response(text=f"<!doctype html>{text}", content_type="text/html", **options)


@contextmanager
def hostile_site(tls=None):
    site, loop = HostileSite(), asyncio.new_event_loop()

    async def start():
        await (runner := web.ServerRunner(web.Server(site.handle), shutdown_timeout=0.1)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        return runner

    runner = loop.run_until_complete(start())
    site.url = f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    (thread := threading.Thread(target=loop.run_forever)).start()
    try:
        yield site
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
        site.udp.close()
