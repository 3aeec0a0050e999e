"""Calls to the app, for the suites' own code."""

import json
import os
from urllib.request import Request, urlopen

BASE_URL = os.environ.get("BASE_URL") or "http://127.0.0.1:8400"


def call(method, path, token, body=None):
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with urlopen(Request(BASE_URL + path, data, headers, method=method), timeout=30) as reply:
        return reply.read().decode()
