"""A stored login: Playwright's storage state, whose values are secrets."""

from typing import Any

import msgspec

from gatewright.files.text import read_text, shown
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets.browser.secrets import Secrets


class _Item(msgspec.Struct):
    name: str
    value: str


class _Origin(msgspec.Struct, rename="camel"):
    origin: str
    local_storage: list[_Item] = []


class _State(msgspec.Struct):
    cookies: list[_Item]
    origins: list[_Origin] = []


def read_login(section: Section, environment: Environment, *, required: bool) -> dict[str, Any] | None:
    if section.raw is None or environment.offline:
        return None
    fix = "Save one with `await page.context.storage_state(path=...)`, and keep it out of git."
    if not (path := section.path()).is_file():
        if required:
            raise section.error(f"there is no stored login {shown(path)}", fix)
        return None
    try:
        state: dict[str, Any] = msgspec.json.decode(read_text(path))
        msgspec.convert(state, _State)
    except (msgspec.DecodeError, RecursionError) as error:
        raise section.error(f"{shown(path)} is not a storage state: {error}", fix) from None
    secrets = Secrets(environment)
    secrets.from_state(state)
    for value in secrets.values:
        environment.conceal(value)
    return state
