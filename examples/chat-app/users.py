"""The load's test users. They go by the name that Gatewright offers, so even a half-made one is removed."""

import json
import os

from client import call

ADMIN_TOKEN = os.environ.get("ADMIN_TOKEN", "example-admin")


def create(name):
    return json.loads(call("POST", "/accounts", ADMIN_TOKEN, {"name": name, "credits": 100_000}))


def remove(user):
    call("DELETE", f"/accounts/{user['name']}", ADMIN_TOKEN)
