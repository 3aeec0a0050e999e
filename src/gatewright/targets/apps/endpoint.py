"""An app's URL and headers, the credentials among them, and what its HTTP statuses mean."""

import re
from base64 import b64encode
from collections.abc import Collection, Mapping
from typing import Any

from yarl import URL

from gatewright.core.failure import Category, Failure
from gatewright.core.http import retry_after
from gatewright.core.redaction import names_a_secret
from gatewright.core.text import well_formed
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.suite.templating.template import Template
from gatewright.targets.transport import conceal_credentials, parse_url

Headers = dict[str, str | bool]
EXTERNAL_STATUS = {
    401: Category.AUTH,
    402: Category.BILLING,
    403: Category.AUTH,
    407: Category.AUTH,
    429: Category.RATE_LIMITED,
    502: Category.UNAVAILABLE,
    503: Category.UNAVAILABLE,
    504: Category.UNAVAILABLE,
}
# Behind a gateway that answers one of these, the app may have done its work.
_MAY_HAVE_COST = frozenset({502, 504})
_EVAL_HEADER = "X-Gatewright-Eval"
_OUR_HEADERS = frozenset({_EVAL_HEADER.lower(), "content-length", "transfer-encoding"})
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_AFTER_SCHEME = re.compile(r"\w+ +(\S+)")
# Shorter ones, such as a language, occur in ordinary answers.
_COOKIE_VALUE = re.compile(r"=([^;\s]{8,})")


class Endpoint:
    def __init__(
        self, url: Section, headers: Section, environment: Environment, names: Collection[str] = ("input",)
    ) -> None:
        self._environment, self._names = environment, names
        self._fixed = {_EVAL_HEADER: "1"}
        self._per_case: list[tuple[Section, Template]] = []
        for name in headers.raw or ():
            self._add_header(headers[name].as_typed())
        self.url = self._read_url(url)

    @property
    def uses_input(self) -> bool:
        return bool(self._per_case)

    @property
    def template_names(self) -> set[str]:
        return {name for _, template in self._per_case for name in template.names}

    def headers(self, values: Mapping[str, Any]) -> dict[str, str]:
        if not self._per_case:
            return self._fixed
        return self._fixed | {
            str(header.keys[-1]): _header_text(header, template, values)
            for header, template in self._per_case
        }

    def _add_header(self, header: Section) -> None:
        name = str(header.keys[-1])
        if not _HEADER_NAME.fullmatch(name):
            raise header.error(f"{name!r} is not a header's name", "Write each header as `Name: value`.")
        if name.lower() in _OUR_HEADERS:
            raise header.error(f"Gatewright sets the header {name} itself", "Remove it.")
        template = Template.at(header, self._names)
        if template.names:
            self._per_case.append((header, template))
        else:
            self._fix(name, _header_text(header, template, {}))

    def _fix(self, name: str, value: str) -> None:
        self._fixed[name] = value
        if names_a_secret(name):
            parts = _COOKIE_VALUE if name.lower() == "cookie" else _AFTER_SCHEME
            for secret in (value, *parts.findall(value)):
                self._environment.conceal(secret)

    def _read_url(self, section: Section) -> URL:
        text = str(section.value()).strip()
        if self._environment.offline and "${" in text:
            return URL()
        if "{{" in text:
            raise section.error("a URL is not a template", "Send the input in the body or in a header.")
        url = parse_url(text, section.where)
        conceal_credentials(url, self._environment)
        if url.user or url.password:
            names = [*self._fixed, *(str(header.keys[-1]) for header, _ in self._per_case)]
            if "authorization" in map(str.lower, names):
                raise section.error("there are credentials in the URL and in a header", "Keep one of them.")
            credentials = f"{url.user or ''}:{url.password or ''}".encode()
            self._fix("Authorization", f"Basic {b64encode(credentials).decode()}")
        return url.with_user(None)


def _header_text(header: Section, template: Template, values: Mapping[str, Any]) -> str:
    text = well_formed(template.text(values)).strip()
    if _CONTROL.search(text):
        problem = f"the header {header.keys[-1]} would hold a line break or another control character"
        raise header.error(problem, "Send such text in the body, or use the `urlencode` filter.")
    return text


def app_rejection(status: int, headers: Mapping[str, str], body: str) -> Failure:
    if 300 <= status < 400:
        body = f"a redirect to {headers.get('location')}, which is not followed; use that URL if it is right"
    return Failure(
        EXTERNAL_STATUS.get(status, Category.APP_ERROR),
        f"HTTP {status}: {body.strip() or 'no message'}",
        retry_after=retry_after(headers),
        billable=status not in EXTERNAL_STATUS or status in _MAY_HAVE_COST,
    )
