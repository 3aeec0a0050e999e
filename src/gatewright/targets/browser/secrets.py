"""Learns the cookies, tokens and passwords of a trial from its traffic, so that none of them is kept."""

import html
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

from yarl import URL

from gatewright.core.redaction import Redactor, names_a_secret
from gatewright.suite.environment import Environment
from gatewright.targets.browser.bodies import decoded

# Fit for an address, an attribute and a script alike, so that a scrubbed page still works.
PLACEHOLDER = "REDACTED"
_PASSWORD = re.compile(r"pass(?:word|wd|phrase|code)|^(?:pass|pwd?|pin|t?otp|cvv|cvc)$", re.IGNORECASE)
_TOKEN = re.compile(
    r"[cx]srf|token|session_?id|nonce|signature|jwt|^(?:sid|sig|session|code)$", re.IGNORECASE
)
_TAG = re.compile(r"<(?:input|meta)\b[^<>]*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w-]{1,40})\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""")
# `token: "..."`, `data-token="..."` and `setItem("token", "...")`, or `?token=...` in a link.
_ASSIGNMENT = re.compile(
    r"""(?<![\w-])([\w-]{3,40})(?:(?:\\?["']?\s?[:=]|\\?["'],)\s?\\?["']|=)([\w.~+/=%-]{8,})"""
)
_OPAQUE = re.compile(r"(?:Bearer )?(\w[\w.~+/=%-]*)")
_MIN_PASSWORD_CHARS = 4


class Secrets:
    """`address` is the site's. It may come from a variable, but a recording's links need it."""

    def __init__(self, environment: Environment, address: str | None = None) -> None:
        self._environment = environment
        self._address = str(URL(address).with_user(None).with_query(None)) + "/" if address else ""
        self.values: set[str] = set()
        self._password_fields: set[str] = set()

    def redactor(self, also: Iterable[str] = ()) -> Redactor:
        self._environment.redactor()  # which reads the variables
        private = (value for value in self._environment.secrets if value not in self._address)
        known = dict.fromkeys([*private, *self.values, *also], PLACEHOLDER)
        escaped = {html.escape(value): PLACEHOLDER for value in known}
        return Redactor(known | escaped, self._environment.patterns)

    def conceal_in(self, kept: object) -> None:
        """The run learns only those that a trial would store: it would slow down under every session's."""
        shown = Redactor({}).text(repr(kept))
        for value in self.values:
            if Redactor({value: ""}).text(shown) != shown:
                self._environment.conceal(value)

    def add_password(self, value: str) -> None:
        if len(value) >= _MIN_PASSWORD_CHARS:
            self.values.add(value)

    def add_token(self, value: str) -> None:
        """Cookies such as `theme=dark` are words, which pages and answers are full of."""
        value = value.strip().strip('"')
        if len(value) >= 16 or (len(value) >= 8 and not value.isalpha()):
            self.values |= {value, unquote(value)}

    def from_state(self, state: Mapping[str, Any], *, login: bool = True) -> None:
        """Of Playwright's storage state. Unlike a `login`, a page also stores drafts and addresses."""
        stored = [item for origin in state.get("origins", ()) for item in origin.get("localStorage", ())]
        for item in (*state.get("cookies", ()), *stored):
            if opaque := _OPAQUE.fullmatch(item["value"].strip('"')):
                self.add_token(opaque[1])
            elif login or "domain" in item:
                self.add_token(item["value"])
            self.from_data({item["name"]: decoded(item["value"])})
        self.from_data(state.get("origins"))

    def from_message(self, url: URL, headers: Mapping[str, str], data: Any) -> None:
        self.from_data([dict(url.query), data])
        for name, value in headers.items():
            if name.lower() in ("cookie", "set-cookie"):
                for cookie in value.split(";")[: None if name.lower() == "cookie" else 1]:
                    self.add_token(cookie.partition("=")[2])
            elif name.lower() == "location":
                self.from_text(value)
            elif _names_a_token(name) and not name.lower().startswith("access-control-"):
                self.add_token(value.rpartition(" ")[2])

    def from_data(self, data: Any, name: str = "") -> None:
        if isinstance(data, dict):
            for key, item in data.items():
                self.from_data(item, key)
        elif isinstance(data, list):
            for item in data:
                self.from_data(item, name)
        elif isinstance(data, str | int) and not isinstance(data, bool):
            if name in self._password_fields or _PASSWORD.search(name):
                self.add_password(str(data))
            elif _names_a_token(name):
                self.add_token(str(data))
            else:
                self.from_text(str(data))

    def from_text(self, text: str) -> None:
        """Of a page, a script or an address."""
        for tag in _TAG.findall(text):
            given = {name.lower(): html.unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(tag)}
            if given.get("type") == "password":
                self.add_password(given.get("value", ""))
                self._password_fields.update(filter(None, [given.get("name"), given.get("id")]))
            elif _names_a_token(given.get("name", "")):
                self.add_token(given.get("value") or given.get("content", ""))
        for name, value in _ASSIGNMENT.findall(text):
            if (_names_a_token(name) or _PASSWORD.search(name)) and any(map(str.isdigit, value)):
                self.add_token(value)


def _names_a_token(name: str) -> bool:
    return bool(_TOKEN.search(name)) or names_a_secret(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
