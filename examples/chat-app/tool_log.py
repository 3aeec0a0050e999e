"""Asks a question, and then looks up what the app logged for its answer."""

import json
import os
import re

from client import call

DEMO_TOKEN = os.environ.get("DEMO_TOKEN", "example-demo")


def called_and_logged(message):
    stream = call("POST", "/chat", DEMO_TOKEN, {"message": message})
    events = [(name, json.loads(data)) for name, data in re.findall(r"event: (.*)\ndata: (.*)", stream)]
    return {
        "called": [data["tool"] for name, data in events if name == "thinking"],
        "logged": json.loads(call("GET", f"/log/{dict(events)['complete']['id']}", DEMO_TOKEN)),
    }
