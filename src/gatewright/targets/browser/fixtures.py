"""A browser target's `fixtures`: saved pages, and the selectors that each must have."""

from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field

from gatewright.core.errors import did_you_mean
from gatewright.suite.section import Section, Settings, Texts

_EXAMPLE = "Write it as `fixtures: {fixtures/login.html: {url: /login, selectors: [user, password]}}`."


class FixtureSettings(Settings):
    url: str | None = Field(None, description="The page that `gatewright selectors --save` keeps here.")
    selectors: Texts | None = Field(None, min_length=1, description="Those on this page. Default: all.")


@dataclass(frozen=True)
class Fixture:
    name: str
    file: Path
    url: str | None
    selectors: list[str]
    section: Section


def selectors_of(target: Section) -> dict[str, str]:
    section = target["selectors"]
    if not (isinstance(section.raw, dict) and section.raw):
        raise section.error("there are no selectors to check", "Add `selectors: {NAME: SELECTOR}`.")
    for name, selector in section.raw.items():
        if not (isinstance(selector, str) and selector.strip()):
            fix = "Put it in quotes: YAML takes `#id` for a comment, and `[name=x]` for a list."
            raise section[name].error(f"the selector {name!r} is not text", fix)
    return {str(name): section[name].value() for name in section.raw}


def fixtures_of(target: Section) -> list[Fixture]:
    """Every selector is on some page, so that none passes for want of a look."""
    names = list(selectors_of(target))
    fixtures = [_fixture(name, section, names) for name, section in _entries(target["fixtures"]).items()]
    covered = {name for fixture in fixtures for name in fixture.selectors}
    for name in (name for name in names if name not in covered):
        fix = "List it under the fixture of its page, and save the page in a state that shows it."
        raise target["selectors"][name].error(f"the selector {name!r} is on no fixture", fix)
    return fixtures


def _entries(section: Section) -> dict[str, Section]:
    """A file that is only named has the default settings."""
    if not section.raw:
        raise section.error("there are no `fixtures` to check the selectors against", _EXAMPLE)
    if isinstance(section.raw, dict):
        return {str(name): section[name] for name in section.raw}
    files = list(section) if isinstance(section.raw, list) else [section]
    for file in (file for file in files if not isinstance(file.raw, str)):
        raise file.error("this is not the name of a file", _EXAMPLE)
    return {file.raw: replace(file, raw=None) for file in files}


def _fixture(name: str, section: Section, known: list[str]) -> Fixture:
    given = section.raw if isinstance(section.raw, dict) else {"selectors": section.raw}
    settings = replace(section, raw=given).parse(FixtureSettings)
    for unknown in (each for each in settings.selectors or () if each not in known):
        raise section.error(f"there is no selector {unknown!r}", did_you_mean(unknown, known))
    selectors = list(dict.fromkeys(settings.selectors or known))
    return Fixture(name, replace(section, raw=name).path(), settings.url, selectors, section)
