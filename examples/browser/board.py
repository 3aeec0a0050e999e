"""A notice board with a login and a form to post: the site that the example's flow acts on."""

import os
import secrets
from html import escape
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl

PAGES = Path(__file__).with_name("pages")
PASSWORD = os.environ.get("BOARD_PASSWORD", "correct-horse")

# Each session's token against forged forms.
sessions: dict[str, str] = {}
posts: list[str] = []


class Board(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/style.css":
            self.reply(200, (PAGES / "style.css").read_text(), "text/css")
        elif self.path == "/login":
            self.page("login")
        elif self.path != "/":
            self.reply(404, "There is no such page.")
        elif token := self.form_token():
            self.page("board", token=token, posts="".join(f"<li>{escape(post)}</li>" for post in posts[::-1]))
        else:
            self.redirect("/login")

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.path == "/login" and form.get("password") == PASSWORD:
            session = secrets.token_hex(16)
            sessions[session] = secrets.token_hex(16)
            self.redirect("/", cookie=f"session={session}; HttpOnly; SameSite=Lax")
        elif self.path == "/posts" and form.get("csrf_token", "") == self.form_token():
            posts.append(form.get("text", ""))
            self.redirect("/")
        else:
            self.reply(403, "That is not allowed.")

    def form_token(self) -> str | None:
        cookie = SimpleCookie(self.headers["Cookie"]).get("session")
        return sessions.get(cookie.value) if cookie else None

    def page(self, name: str, **values: str) -> None:
        self.reply(200, Template((PAGES / f"{name}.html").read_text()).substitute(values))

    def reply(self, status: int, text: str, kind: str = "text/html") -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())

    def redirect(self, to: str, cookie: str = "") -> None:
        self.send_response(303)
        self.send_header("Location", to)
        if cookie:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", "8770"))), Board)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
