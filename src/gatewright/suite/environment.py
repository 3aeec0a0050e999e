"""`${NAME}` in a suite, and the secrets that come with it."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.core.redaction import MASK, Redactor, names_a_secret

_REFERENCE = re.compile(r"\$(\$)?\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_URL_PASSWORD = re.compile(r"[\w+]+://[^:/@]*:(.+)@")
# Shorter values, such as `3` or `true`, occur in ordinary answers.
_MIN_PRIVATE_CHARS = 8
_MIN_SECRET_CHARS = 4


def names_in(text: str) -> list[str]:
    """The variables that `text` refers to."""
    return [name for escaped, name, _ in _REFERENCE.findall(text, 0, _searched(text)) if not escaped]


def _substituted(value_of: Callable[[re.Match[str]], str], text: str) -> str:
    return _REFERENCE.sub(value_of, text[: _searched(text)]) + text[_searched(text) :]


def _searched(text: str) -> int:
    """Past the last brace, every `${NAME:-` would be followed to the end of the text in vain."""
    return text.rfind("}") + 1


class Environment:
    """Reads variables for a suite, and remembers their values so that they can be redacted.

    `offline` is for validating without secrets: a variable that is not set then stands for itself.
    """

    def __init__(self, *, offline: bool = False) -> None:
        self.offline = offline
        # The files that the suite names.
        self.files: set[Path] = set()
        self.patterns: list[Callable[[str], str]] = []
        self.secrets: dict[str, str] = {}
        self._redactor = Redactor({})
        self._known = (-1, 0, 0)

    def expand(
        self, text: str, where: str, *, public: bool = False, quote: Callable[[str], str] = str
    ) -> str:
        """Fill in the variables. Those in a `public` setting, such as a model's name, may be shown."""

        def value_of(reference: re.Match[str]) -> str:
            escaped, name, default = reference.groups()
            if escaped:
                return reference[0][1:]
            if value := os.environ.get(name):
                self._remember(name, value, secret=names_a_secret(name), public=public)
                return quote(value)
            if default is not None:
                if names_a_secret(name):
                    self.conceal(default)
                return default
            return self._absent(name, where, f"Set it, or give a default: ${{{name}:-value}}.")

        return _substituted(value_of, text)

    def identify(self, text: str) -> str:
        """Text as a digest sees it: another URL is another target, but a rotated key is not."""

        def value_of(reference: re.Match[str]) -> str:
            escaped, name, default = reference.groups()
            return reference[0] if escaped or names_a_secret(name) else os.environ.get(name) or default or ""

        return _substituted(value_of, text)

    def key(self, name: str, where: str, *, required: bool = True) -> str | None:
        """The credential in the variable `name`."""
        if value := os.environ.get(name, "").strip():
            self._remember(name, value, secret=True)
            return value
        return self._absent(name, where, "Set it to the provider's API key.") if required else None

    def redactor(self) -> Redactor:
        """For all the secrets known so far. An app may load more into the environment at any time."""
        if self._known != (known := (len(os.environ), len(self.secrets), len(self.patterns))):
            for name, value in list(os.environ.items()):
                if len(value) >= _MIN_PRIVATE_CHARS and names_a_secret(name):
                    self.secrets.setdefault(value, f"${{{name}}}")
                elif (login := _URL_PASSWORD.match(value)) and len(login[1]) >= _MIN_PRIVATE_CHARS:
                    self.conceal(login[1])
            self._redactor = Redactor(self.secrets, self.patterns)
            self._known = (known[0], len(self.secrets), known[2])
        return self._redactor

    def conceal(self, value: str) -> None:
        """Treat a value that was not read here, such as an auth header typed in the suite, as a secret."""
        if len(value) >= _MIN_SECRET_CHARS:
            self.secrets.setdefault(value, MASK)

    def _remember(self, name: str, value: str, *, secret: bool, public: bool = False) -> None:
        value = value.strip()
        if (secret and len(value) >= _MIN_SECRET_CHARS) or (not public and len(value) >= _MIN_PRIVATE_CHARS):
            self.secrets[value] = f"${{{name}}}"

    def _absent(self, name: str, where: str, fix: str) -> str:
        if not self.offline:
            raise InputError(where, f"the environment variable {name} is not set", fix)
        return f"${{{name}}}"
