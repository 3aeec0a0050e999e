"""Saves a site's pages as fixtures, in a dry-run: with their styles, and without scripts or secrets."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from gatewright.core.errors import EvidenceError
from gatewright.suite.section import Section
from gatewright.targets.base import Host, Request
from gatewright.targets.browser.fixtures import Fixture, fixtures_of
from gatewright.targets.browser.target import BrowserTarget
from gatewright.targets.browser.visit import Visit

# What was hidden is marked so, since a style sheet from another origin cannot be read.
_SNAPSHOT = """() => {
  const roots = [document], elements = [];
  for (const root of roots) for (const element of root.querySelectorAll("*")) {
    elements.push(element);
    if (element.shadowRoot) roots.push(element.shadowRoot);
  }
  const rulesOf = sheet => {
    try { return [...sheet.cssRules].map(rule => rule.cssText); } catch { return []; }
  };
  const styles = roots.map(root => [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(rulesOf));
  const hiding = [["display", "none"], ["visibility", "hidden"]];
  const marks = elements.filter(each => !each.closest("head") && !each.matches("input[type=hidden]"))
    .flatMap(each => hiding.filter(([key, value]) => getComputedStyle(each)[key] === value)
      .map(how => [each, how]));
  for (const [element, how] of marks) element.style?.setProperty(...how, "important");
  const labelled = "[type=submit], [type=button], [type=reset], [type=checkbox], [type=radio]";
  for (const element of elements) {
    if (element.matches("script, noscript, style, link, meta, base, template")) element.remove();
    if (element.matches("textarea")) element.textContent = "";
    if (element.matches(`input:not(${labelled})`)) element.removeAttribute("value");
    if (element.matches("iframe, frame, embed")) element.removeAttribute("src");
    for (const name of element.getAttributeNames()) {
      if (/^(on|srcdoc$|nonce$)/.test(name)) element.removeAttribute(name);
    }
  }
  roots.forEach((root, at) => {
    const comments = document.createNodeIterator(root, NodeFilter.SHOW_COMMENT);
    while (comments.nextNode()) comments.referenceNode.remove();
    const textContent = `\\n${styles[at].join("\\n").replaceAll("</", "<\\\\/")}\\n`;
    (root.head ?? root).append(Object.assign(document.createElement("style"), {textContent}));
  });
  const html = document.documentElement, opening = html.cloneNode().outerHTML.replace("</html>", "");
  const content = html.getHTML({shadowRoots: roots.slice(1)})
    .replace("<head>", '<head><meta charset="utf-8">');
  return `${document.doctype ? "<!doctype html>\\n" : ""}${opening}${content}</html>\\n`;
}"""


class _Sight(NamedTuple):
    """`found` counts the selectors that match. It is -1 for another page, and `text` then says why."""

    found: int
    text: str


class PageSaver(BrowserTarget):
    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(replace(section, raw=section.raw | {"mode": "dry-run"}), host)
        self._fixtures = [fixture for fixture in fixtures_of(section) if fixture.url]
        if not self._fixtures:
            raise section["fixtures"].error("no fixture has a `url` to save it from", "Give each its page's.")

    async def save(self, input: Any) -> None:
        """All of them or none. The flow runs on `input` only if a page may need its login."""
        await self.open()
        visit = Visit(self.settings, self._gateway(Request(input, "")), "dry-run", input)
        try:
            await visit.open(self._browser, self._login, traced=False)
            sights = {fixture.name: await self._look(visit, fixture) for fixture in self._fixtures}
            if wanting := [each for each in self._fixtures if sights[each.name].found < len(each.selectors)]:
                with suppress(Exception):  # on a changed page it fails, and that page is the one to save
                    await self._flow.call(visit.page, input)
                for fixture in wanting:
                    again = await self._look(visit, fixture)
                    sights[fixture.name] = max(again, sights[fixture.name], key=lambda sight: sight.found)
        finally:
            await visit.close()
            await self.close()
        self._write(sights, visit)

    async def _look(self, visit: Visit, fixture: Fixture) -> _Sight:
        from playwright.async_api import Error

        url, secrets = urljoin(self.settings.base_url or "", fixture.url), visit.gateway.secrets
        try:
            async with await visit.context.new_page() as page:
                reply = await page.goto(url)
                with suppress(Error):  # some pages never fall silent
                    await page.wait_for_load_state("networkidle")
                if reply and not reply.ok:
                    return _Sight(-1, f"it answered HTTP {reply.status}")
                if (path := urlsplit(page.url).path).rstrip("/") != urlsplit(url).path.rstrip("/"):
                    return _Sight(-1, f"it led to {path}")
                counts = [
                    await page.locator(self.settings.selectors[name]).count() for name in fixture.selectors
                ]
                secrets.from_state(await visit.context.storage_state())
                secrets.from_text(await page.content())
                return _Sight(sum(map(bool, counts)), await page.evaluate(_SNAPSHOT))
        except Error as error:
            return _Sight(-1, error.message.splitlines()[0])

    def _write(self, sights: dict[str, _Sight], visit: Visit) -> None:
        redactor = visit.gateway.secrets.redactor()
        for fixture in (each for each in self._fixtures if sights[each.name].found < 0):
            why = redactor.text(
                visit.ledger.fault.message if visit.ledger.fault else sights[fixture.name].text
            )
            fix = "No fixture was changed. Check that the site is up, and that the flow or `login` signs in."
            raise EvidenceError(fixture.section.where, f"{fixture.url} could not be saved: {why}", fix)
        for fixture in self._fixtures:
            try:
                fixture.file.parent.mkdir(parents=True, exist_ok=True)
                fixture.file.write_text(redactor.text(sights[fixture.name].text), encoding="utf-8")
            except OSError as error:
                raise fixture.section.error(f"cannot write {fixture.name}: {error.strerror}") from None
