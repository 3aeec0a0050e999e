"""Copies a Playwright trace without its secrets. What is not known to be needed is left out."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from gatewright.core.redaction import Redactor
from gatewright.core.text import as_text
from gatewright.targets.browser.secrets import PLACEHOLDER, Secrets

Event = dict[str, Any]
_TYPED = ("value", "text", "key")
_TYPING = frozenset({"fill", "type", "press", "keyboardType", "keyboardInsertText", "keyboardPress"})
_KEPT_PARAMETERS = frozenset({"selector", "url", "timeout", "state", "waitUntil", *_TYPED})
_KEPT_RESOURCES = ("text/css", "image/", "font/")
_VALUE = "__playwright_value_"


def copy_scrubbed(raw: ZipFile, path: Path, secrets: Secrets, input: Any) -> None:
    """A typed text may be a password that never reached its field, so only the case's own is kept."""
    actions, requests = events_of(raw, ".trace"), events_of(raw, ".network")
    public, typed = as_text(input), set()
    for event in actions:
        if event["type"] == "frame-snapshot":
            _hide_fields(event["snapshot"]["html"], secrets)
        elif event["type"] == "before":
            typed |= set(_trim_call(event, public))
        for part in ("result", "args", "attachments"):
            event.pop(part, None)
    files = {event["file"] for event in actions if event["type"] == "screencast-frame"}
    files |= {file for event in requests for file in _trim_request(event["snapshot"])}
    redactor = secrets.redactor(also=typed)
    with ZipFile(path, "w", ZIP_DEFLATED) as copy:
        for name, events in (("trace.trace", actions), ("trace.network", requests)):
            copy.writestr(name, "".join(_line(event, redactor) for event in events))
        for name in raw.namelist():
            if name.endswith((".css", ".svg")):
                copy.writestr(name, redactor.text(raw.read(name).decode(errors="replace")))
            elif name in files:
                copy.writestr(name, raw.read(name))


def events_of(trace: ZipFile, suffix: str) -> list[Event]:
    names = (name for name in trace.namelist() if name.endswith(suffix) and "/" not in name)
    return [json.loads(line) for name in names for line in trace.read(name).splitlines() if line]


def _line(event: Event, redactor: Redactor) -> str:
    if event["type"] == "context-options":
        event["options"] = {"viewport": event["options"].get("viewport")}
    return json.dumps(redactor.data(event) | {"type": event["type"]}) + "\n"


def _trim_call(event: Event, public: str) -> Iterator[str]:
    """Gives what the call typed, as its log spells it too."""
    given = event["params"] = {key: item for key, item in event["params"].items() if key in _KEPT_PARAMETERS}
    event.pop("title", None)
    for key in given.keys() & _TYPED:
        text = str(given[key])
        if key == "key" and len(text) > 1:  # such as Enter
            continue
        if len(text) < 4 or text not in public:
            given[key] = PLACEHOLDER
            if event["method"] in _TYPING:
                yield text if len(text) >= 4 else f'("{text}")'


def _trim_request(entry: Event) -> Iterator[str]:
    """Gives the file of a reply that the viewer needs to draw a page."""
    entry.pop("_webSocketMessages", None)
    entry["request"].pop("postData", None)
    entry["request"]["queryString"] = []
    for message in (entry["request"], entry["response"]):
        message["cookies"] = []
        message["headers"] = [each for each in message["headers"] if each["name"].lower() == "content-type"]
    content = entry["response"]["content"]
    content.pop("text", None)
    if (file := content.pop("_file", None)) and content["mimeType"].startswith(_KEPT_RESOURCES):
        content["_file"] = file
        yield file


def _hide_fields(root: Any, secrets: Secrets) -> None:
    pending = [root]
    while pending:
        if not isinstance(node := pending.pop(), list):
            continue
        pending += node
        if node[:1] in (["INPUT"], ["META"]) and len(node) > 1 and isinstance(given := node[1], dict):
            kind = given.get("type", "").lower()
            for key in given.keys() & {_VALUE, "value", "content"}:
                secrets.from_data(given[key], "password" if kind == "password" else given.get("name", ""))
                if kind in ("password", "hidden") and given[key]:
                    given[key] = PLACEHOLDER
