"""Looks for one named selector in one saved page, offline and with the page's scripts off."""

from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gatewright.core.answer import Answer, Barrier
from gatewright.core.browser import BrowserRecord
from gatewright.core.digest import digest
from gatewright.core.failure import Category, Failure
from gatewright.files.limits import MB
from gatewright.files.text import read_text
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request, Target
from gatewright.targets.browser.fixtures import Fixture, fixtures_of, selectors_of
from gatewright.targets.browser.launch import launched
from gatewright.targets.browser.nearest import SHOWN, described, nearest

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Locator, Page, Route

FOUND = "one usable element"
MAX_FIXTURE_BYTES = 20 * MB
_MAX_MATCHES = 50
_OWN_KEYS = ("selectors", "fixtures", "engine", "executable")
_ADDRESS = "http://fixture.invalid/"
# The sandbox also stops a <meta> refresh.
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": (
        "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline' data:; img-src data:"
    ),
}
# With scripts off a browser shows these, and a visitor would not see them.
_DROP_NOSCRIPT = "document.querySelectorAll('noscript').forEach(each => each.remove())"
_MARK = """element => {
  Object.assign(element.style, {outline: "3px dashed #e5484d", outlineOffset: "3px"});
  element.scrollIntoView({block: "center"});
}"""


class SelectorTarget(Target):
    """Reads of a browser target only what it needs: no flow, login or variable of the site."""

    provider = "browser"
    evidence = "fixture"
    barrier: Barrier = "enforced"
    free = priced = True
    _context: "BrowserContext"

    def __init__(self, section: Section, host: Host) -> None:
        own = {key: value for key, value in section.raw.items() if key in _OWN_KEYS}
        super().__init__(replace(section, raw=own), host)
        self._selectors, self._fixtures = selectors_of(section), fixtures_of(section)
        self._pages = {fixture.name: _read(fixture) for fixture in self._fixtures}
        self.label = "selectors in saved pages"
        self._stack = AsyncExitStack()
        # The fixture that is open, while nothing on it is marked.
        self._open: dict[str, Page] = {}
        self._captures: tuple[Path, str] | None = None

    @property
    def cases(self) -> list[dict[str, Any]]:
        return [
            {
                "id": f"{name} in {fixture.name}",
                "input": {"selector": self._selectors[name], "fixture": fixture.name},
                "expected": FOUND,
            }
            for fixture in self._fixtures
            for name in fixture.selectors
        ]

    def contents(self) -> dict[str, str]:
        return {name: digest(page) for name, page in self._pages.items()}

    def keep_captures(self, artifacts: Path, run_id: str) -> None:
        self._captures = artifacts, f"captures/{run_id}"

    async def open(self) -> None:
        browser = await self._stack.enter_async_context(launched(self.section))
        self._context = await browser.new_context(java_script_enabled=False)

    async def close(self) -> None:
        await self._stack.aclose()

    async def attempt(self, request: Request) -> Answer | Failure:
        from playwright.async_api import Error

        try:
            name = request.input["fixture"]
            page = self._open.pop(name, None) or await self._page_of(name)
            if not (fault := await _fault(page, request.input["selector"])):
                self._open[name] = page
                return Answer(FOUND, browser=BrowserRecord("fixture"))
            record = BrowserRecord("fixture", screenshot=await self._screenshot(page, request))
            return Failure(Category.APP_ERROR, fault, Answer(None, browser=record))
        except Error as error:
            return Failure(Category.UNAVAILABLE, f"the browser failed: {error.message.splitlines()[0]}")

    async def _page_of(self, name: str) -> "Page":
        async def answer(route: "Route") -> None:
            await route.fulfill(body=self._pages[name], headers=_HEADERS)

        self._open.clear()
        page = next(iter(self._context.pages), None) or await self._context.new_page()
        await page.route(_ADDRESS, answer, times=1)
        await page.goto(_ADDRESS)
        await page.evaluate(_DROP_NOSCRIPT)
        return page

    async def _screenshot(self, page: "Page", request: Request) -> str | None:
        if not self._captures:
            return None
        artifacts, folder = self._captures
        path = f"{folder}/{digest(request.case_id)[:12]}.png"
        await page.screenshot(path=artifacts / path, caret="initial")
        return path


def _read(fixture: Fixture) -> str:
    if not fixture.file.exists():
        fix = "Give it a `url`, and save it: gatewright selectors --save"
        raise fixture.section.error(f"there is no fixture {fixture.name}", fix)
    return read_text(fixture.file, MAX_FIXTURE_BYTES)


async def _fault(page: "Page", selector: str) -> str | None:
    """Why the selector does not give one usable element. The elements that this names get marked."""
    from playwright.async_api import Error

    matches = page.locator(selector)
    try:
        total = await matches.count()
    except Error as error:
        if page.is_closed():
            raise
        return f"{selector} is not a valid selector: {error.message.splitlines()[0].partition(': ')[2]}"
    states = [await _state(matches.nth(index)) for index in range(min(total, _MAX_MATCHES))]
    if states == ["usable"]:
        return None
    if total:
        found = zip(await described(matches), states[:SHOWN], strict=False)
        named = [(matches.nth(at), f"{text} ({state})") for at, ((text, _), state) in enumerate(found)]
        problem = f"matches {total:,} elements" if total > 1 else f"matches an element that is {states[0]}"
    else:
        named = await nearest(page, selector)
        problem = "matches nothing. Nearest" if named else "matches nothing"
    for element, _ in reversed(named):
        await element.evaluate(_MARK)
    return f"{selector} {problem}: {'; '.join(text for _, text in named)}".removesuffix(": ")


async def _state(element: "Locator") -> str:
    if not await element.is_visible():
        return "hidden"
    return "usable" if await element.is_enabled() else "disabled"
