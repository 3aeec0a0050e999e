"""A small app. Its health check names the release that it was started as."""

import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GREETING = "Hello"


class Handler(BaseHTTPRequestHandler):
    wbufsize = -1  # a reply leaves in one piece

    def do_GET(self):
        if self.path == "/slow":  # as a model's answer is
            time.sleep(0.5)
        text = os.environ["GATEWRIGHT_RELEASE"] if self.path == "/health" else GREETING
        self.send_response(200)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


class Server(ThreadingHTTPServer):
    request_queue_size = 128


if __name__ == "__main__":
    Server(("127.0.0.1", int(os.environ["GATEWRIGHT_PORT"])), Handler).serve_forever()
