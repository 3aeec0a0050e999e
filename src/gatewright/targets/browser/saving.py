"""Saves a site's pages as fixtures, in a dry-run: with their styles, and without scripts or secrets."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from gatewright.core.errors import EvidenceError
from gatewright.files.writing import replace_text
from gatewright.suite.section import Section
from gatewright.targets.base import Host
from gatewright.targets.browser.faults import flow_failure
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


class PageSaver:
    def __init__(self, section: Section, host: Host) -> None:
        self._target = BrowserTarget(replace(section, raw=section.raw | {"mode": "dry-run"}), host)
        self._fixtures = [fixture for fixture in fixtures_of(section) if fixture.url]
        if not self._fixtures:
            raise section["fixtures"].error("no fixture has a `url` to save it from", "Give each its page's.")
        self._flow_fault = ""

    async def save(self, input: Any) -> None:
        """All of them or none. The flow runs on `input` only if a page may need its login."""
        async with self._target.visiting(input) as visit:
            sights = {fixture.name: await self._look(visit, fixture) for fixture in self._fixtures}
            if wanting := [each for each in self._fixtures if sights[each.name].found < len(each.selectors)]:
                await self._sign_in(visit)
                for fixture in wanting:
                    again = await self._look(visit, fixture)
                    sights[fixture.name] = max(again, sights[fixture.name], key=lambda sight: sight.found)
        self._write(sights, visit)

    async def _sign_in(self, visit: Visit) -> None:
        try:
            await self._target.flow.call(visit.page, visit.input)
        except Exception as error:  # on a changed page it fails, and that page is the one to save
            self._flow_fault = f", and the flow failed: {flow_failure(error, visit.ledger.held).message}"

    async def _look(self, visit: Visit, fixture: Fixture) -> _Sight:
        from playwright.async_api import Error

        settings = self._target.settings
        url = urljoin(settings.base_url or "", fixture.url)
        try:
            async with await visit.context.new_page() as page:
                reply = await page.goto(url)
                with suppress(Error):  # some pages never fall silent
                    await page.wait_for_load_state("networkidle")
                if reply and not reply.ok:
                    return _Sight(-1, f"it answered HTTP {reply.status}")
                if (path := urlsplit(page.url).path).rstrip("/") != urlsplit(url).path.rstrip("/"):
                    return _Sight(-1, f"it led to {path}")
                counts = [await page.locator(settings.selectors[name]).count() for name in fixture.selectors]
                await visit.learn_stored_secrets()
                visit.gateway.secrets.from_text(await page.content())
                return _Sight(sum(map(bool, counts)), await page.evaluate(_SNAPSHOT))
        except Error as error:
            return _Sight(-1, error.message.splitlines()[0])

    def _write(self, sights: dict[str, _Sight], visit: Visit) -> None:
        redactor = visit.gateway.secrets.redactor()
        for fixture in (each for each in self._fixtures if sights[each.name].found < 0):
            fault = visit.ledger.fault
            why = redactor.text(fault.message if fault else sights[fixture.name].text + self._flow_fault)
            fix = "No fixture was changed. Check that the site is up, and that the flow or `login` signs in."
            raise EvidenceError(fixture.section.where, f"{fixture.url} could not be saved: {why}", fix)
        for fixture in self._fixtures:
            replace_text(fixture.file, redactor.text(sights[fixture.name].text))
