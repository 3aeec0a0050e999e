"""The environment that test users are made in. The same id is someone else in another."""

import os
import re
from collections.abc import Iterable

from gatewright.core.digest import digest
from gatewright.core.redaction import names_a_secret
from gatewright.load.user_steps import Step
from gatewright.suite.section import Section

_ADDRESS_KEYS = ("http", "mcp", "base_url")
_NAMES_A_PLACE = re.compile(
    r"(?:^|_)(?:UR[LI]|HOST(?:NAME)?|PORT|ADDR(?:ESS)?|ENDPOINT|SERVER|DOMAIN|DB|DATABASE|DSN"
    r"|ENV(?:IRONMENT)?|STAGE|REGION|PROFILE|TENANT|NAMESPACE|PROJECT)(?:$|_)"
)
_URL_PASSWORD = re.compile(r":[^:/@]*@")


class Place:
    """The candidate's address, the teardown, and the address-like variables that the steps mention."""

    def __init__(self, users: Section, setup: Step, teardown: Step) -> None:
        suite = Section(users.source.typed(()), users.source, users.folder, users.environment)
        candidate = suite["candidate"]
        keys = [key for key in _ADDRESS_KEYS if isinstance(candidate.raw, dict) and key in candidate.raw]
        self._parts = {
            "the candidate's address": str([candidate[key].identity() for key in keys]),
            "`teardown`": str(teardown.section.raw),
        }
        self._variables = sorted(filter(_is_address, setup.words | teardown.words))

    def marks(self) -> dict[str, str]:
        return {part: self._mark(part) for part in (*self._parts, *self._variables)}

    def differences(self, marks: dict[str, str]) -> Iterable[str]:
        return [part for part, mark in marks.items() if mark != self._mark(part)]

    def _mark(self, part: str) -> str:
        value = self._parts.get(part) or os.environ.get(part, "")
        return digest(_URL_PASSWORD.sub("@", value).rstrip("/"))


def _is_address(name: str) -> bool:
    if "://" in os.environ.get(name, ""):
        return True
    return bool(_NAMES_A_PLACE.search(name)) and not names_a_secret(name)
