"""The elements that a selector may have been meant for."""

import re
from statistics import fmean
from typing import TYPE_CHECKING

from rapidfuzz.fuzz import ratio

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page

SHOWN = 3
_MAX_ELEMENTS = 5000
# Of 100. Below it, two words only happen to share letters.
_ALIKE = 70
_LIKELY = (
    "a, button, input, select, textarea, summary, h1, h2, h3, [id], [role], [contenteditable], [data-testid]"
)
# Words of a selector's syntax, which say nothing of the element.
_SYNTAX = frozenset({"role", "name", "text", "css", "xpath", "has", "is", "nth", "visible", "true", "i", "s"})
# For each element, how it is shown and its implied role. Values may be secrets, and are left out.
_DESCRIBE = """(elements, most) => elements.slice(0, most).map(element => {
  const telling = ["id", "name", "type", "role", "aria-label", "placeholder", "data-testid", "class"];
  const attributes = telling.filter(name => element.getAttribute(name))
    .map(name => ` ${name}="${element.getAttribute(name).slice(0, 40)}"`).join("");
  const isButton = element.matches("input:is([type=submit], [type=button], [type=reset])");
  const label = isButton ? element.value : (element.labels?.[0] ?? element).textContent;
  const text = label.slice(0, 1000).trim().replace(/\\s+/g, " ").slice(0, 60);
  const roles = {a: "link", input: "textbox", textarea: "textbox", select: "combobox", ul: "list"};
  const role = isButton ? "button" : /^h\\d$/.test(element.localName) ? "heading" : roles[element.localName];
  return [`<${element.localName}${attributes}>` + (text && ` "${text}"`), role ?? ""];
})"""


async def described(elements: "Locator") -> list[tuple[str, str]]:
    found: list[tuple[str, str]] = await elements.evaluate_all(_DESCRIBE, _MAX_ELEMENTS)
    return found


async def nearest(page: "Page", selector: str) -> list[tuple["Locator", str]]:
    """The visible elements that have most of the selector's words, or words like them."""
    likely, wanted = page.locator(_LIKELY).filter(visible=True), _words(selector) - _SYNTAX
    found = await described(likely)

    def likeness(index: int) -> float:
        words = _words(" ".join(found[index]))
        return fmean(
            [max(ratio(each, word, score_cutoff=_ALIKE) for word in words) for each in wanted] or [0]
        )

    best = sorted(range(len(found)), key=likeness, reverse=True)[:SHOWN]
    best = [index for index in best if likeness(index)] or best
    return [(likely.nth(index), found[index][0]) for index in best]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
