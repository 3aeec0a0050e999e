"""`${NAME}` in a suite, and the secrets that come with it."""

import os
import re
from collections.abc import Callable

from gatewright.core.errors import InputError
from gatewright.core.redaction import MASK, Redactor, names_a_secret

_REFERENCE = re.compile(r"\$(\$)?\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
# Shorter values, such as `3` or `true`, occur in ordinary answers.
_MIN_PRIVATE_CHARS = 8
_MIN_SECRET_CHARS = 4


class Environment:
    """Reads variables for a suite, and remembers their values so that they can be redacted.

    `offline` is for validating without secrets: a variable that is not set then stands for itself.
    """

    def __init__(self, *, offline: bool = False) -> None:
        self.offline = offline
        self.patterns: list[Callable[[str], str]] = []
        self.secrets = {
            value: f"${{{name}}}"
            for name, value in os.environ.items()
            if names_a_secret(name) and len(value) >= _MIN_PRIVATE_CHARS
        }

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
                return default
            return self._absent(name, where, f"Set it, or give a default: ${{{name}:-value}}.")

        return _REFERENCE.sub(value_of, text)

    def identify(self, text: str) -> str:
        """Text as a digest sees it: another URL is another target, but a rotated key is not."""

        def value_of(reference: re.Match[str]) -> str:
            escaped, name, default = reference.groups()
            return reference[0] if escaped or names_a_secret(name) else os.environ.get(name) or default or ""

        return _REFERENCE.sub(value_of, text)

    def key(self, name: str, where: str, *, required: bool = True) -> str | None:
        """The credential in the variable `name`."""
        if value := os.environ.get(name, "").strip():
            self._remember(name, value, secret=True)
            return value
        return self._absent(name, where, "Set it to the provider's API key.") if required else None

    def redactor(self) -> Redactor:
        """For all the secrets that are known so far."""
        return Redactor(self.secrets, self.patterns)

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
