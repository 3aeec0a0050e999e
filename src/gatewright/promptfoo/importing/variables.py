"""The environment in an imported suite: `{{ env.NAME }}` becomes `${NAME}`, and so does a typed key."""

import re
from typing import Any

from gatewright.core.redaction import names_a_secret
from gatewright.core.text import map_text
from gatewright.promptfoo.importing.config import Config
from gatewright.promptfoo.values import js_string
from gatewright.suite.section import Section

_ENV = re.compile(r"""\{\{\s*env\.(\w+)\s*(?:\|\s*default\(\s*["']([^"'}]*)["']\s*\)\s*)?\}\}""")
_REFERENCE = re.compile(r"\$(?=\{[A-Za-z_]\w*(?::-[^}]*)?\})")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_LOGIN = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_IN_TEXT = re.compile(r"""(([\w-]+)(?:"\s*:\s*"|=|(?<=key) |(?<=token) ))([^\s"'&]+)""")


def literal(value: Any) -> Any:
    """So that JavaScript's `${output}` is not read as a variable."""
    return map_text(value, lambda text: _REFERENCE.sub("$$", text))


class Variables:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._section = config.mapping(config.root["env"])
        self._used: set[str] = set()

    def given(self, name: str) -> str | None:
        """What the config's `env` sets, unless it is a secret."""
        if name not in self._section.raw or names_a_secret(name):
            return None
        self._used.add(name)
        return js_string(self._section.raw[name])

    def filled(self, value: Any) -> Any:
        """With what the config's `env` sets. Other variables stay as they are written."""
        return map_text(value, lambda text: _ENV.sub(lambda found: self.given(found[1]) or found[0], text))

    def for_suite(self, value: Any) -> Any:
        def reference(found: re.Match[str]) -> str:
            plain = found[2] is None or names_a_secret(found[1])
            return f"${{{found[1]}}}" if plain else f"${{{found[1]}:-{found[2]}}}"

        return map_text(literal(self.filled(value)), lambda text: _ENV.sub(reference, text))

    def without_keys(self, value: Any, place: Section, name: str = "") -> Any:
        """A typed credential, in a setting, a URL or a command line, gives way to a variable."""
        if isinstance(value, dict):
            return {key: self.without_keys(item, place, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self.without_keys(item, place, name) for item in value]
        if not isinstance(value, str):
            return value
        if _is_secret(name, value):
            scheme = "Bearer " if value.startswith("Bearer ") else ""
            return scheme + self._variable("APP_TOKEN" if scheme else name, place)

        def hidden(start: str, key: str, text: str) -> str:
            return start + (self._variable(key, place) if _is_secret(key, text) else text)

        value = _LOGIN.sub(lambda found: hidden("", "url_auth", found[0]), value)
        return _IN_TEXT.sub(lambda found: hidden(*found.groups()), value)

    def withheld(self, name: str, place: Section) -> None:
        self._config.note(place, f"a key typed here is not copied; set {name} instead")

    def account(self) -> None:
        for name in self._section.raw:
            if names_a_secret(name):
                self.withheld(name, self._section[name])
            elif name not in self._used:
                self._config.lose(self._section[name], f"`env.{name}`; set it in the environment")

    def _variable(self, key: str, place: Section) -> str:
        name = re.sub(r"\W+", "_", _HUMP.sub("_", key)).strip("_").upper()
        self.withheld(name, place)
        return f"{{{{ env.{name} }}}}"


def _is_secret(name: str, value: str) -> bool:
    names_one = name.endswith(("Envar", "Env", "Name"))
    return bool(value) and "{{" not in value and not names_one and names_a_secret(_HUMP.sub("_", name))
