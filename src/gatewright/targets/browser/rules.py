"""Which requests can change state, which of those may be sent, and which one is the submit."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import unquote

from yarl import URL

from gatewright.suite.section import Section
from gatewright.targets.browser.settings import BrowserSettings
from gatewright.targets.python.hosts import AllowedHost, AllowedHosts, canonical

WEBSOCKET = "WS"
_READS = frozenset({"GET", "HEAD", "OPTIONS"})
_OVERRIDES = ("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override")
_PATTERN = re.compile(
    r"(?:(?P<method>GET|POST|PUT|PATCH|DELETE|WS)\s+)?(?:(?:http|ws)s?://(?P<host>[^/\s]+))?"
    r"(?P<path>/[^?\s]*)(?:\?(?P<query>\S+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Pattern:
    """`POST /posts/*?draft=0`. What it leaves out matches anything, and `*` any text."""

    method: str | None
    host: AllowedHost | None
    path: str
    query: tuple[str, ...]

    def matches(self, method: str, url: URL) -> bool:
        parameters = [f"{name}={value}" for name, value in url.query.items()]
        return (
            self.method in (None, method, "GET" if method == "HEAD" else None)
            and (self.host is None or self.host.covers(canonical(url.raw_host or ""), url.port))
            # `/a/*` covers `/a/` too.
            and any(fnmatchcase(_plain(url.path) + end, self.path) for end in ("", "/"))
            and all(any(fnmatchcase(each, wanted) for each in parameters) for wanted in self.query)
        )


class Rules:
    def __init__(self, section: Section, settings: BrowserSettings) -> None:
        self._offline = bool(section.environment and section.environment.offline)
        self._home = self._base(section["base_url"], settings.base_url)
        self._submit = self._pattern(section["submit"], settings.submit) if settings.submit else None
        self._hold = [self._pattern(section["hold"], text) for text in settings.hold]
        self._allow = [self._pattern(section["allow"], text, at_home=True) for text in settings.allow]
        self._hosts = None
        if settings.mode == "live" and settings.live:
            listed = section["live"]["allow_hosts"]
            self._hosts = AllowedHosts(self._host(listed, text) for text in settings.live.allow_hosts)
            if self._home and not self._offline and not self._hosts.cover(self._home.host, self._home.port):
                raise listed.error("the host of `base_url` is not in `allow_hosts`", "Add it, if it may be.")

    @property
    def names_submit(self) -> bool:
        return self._submit is not None

    def changes_state(self, method: str, url: URL, headers: Mapping[str, str]) -> bool:
        disguised = "_method" in url.query or any(name in headers for name in _OVERRIDES)
        named = (*self._hold, *filter(None, [self._submit]))
        if method == "OPTIONS":  # a preflight has the address of the write that follows it
            return "Access-Control-Request-Method" not in headers or self._held(method, url)
        return method not in _READS or disguised or any(each.matches(method, url) for each in named)

    def is_submit(self, method: str, url: URL) -> bool:
        """Of a request that changes state."""
        return self._submit.matches(method, url) if self._submit else not self.allows(method, url)

    def allows(self, method: str, url: URL) -> bool:
        """The submit and `hold` outrank `allow`."""
        if self._held(method, url) or (self._submit and self._submit.matches(method, url)):
            return False
        return self.in_bounds(url) and any(each.matches(method, url) for each in self._allow)

    def in_bounds(self, url: URL) -> bool:
        return self._hosts is None or self._hosts.cover(canonical(url.raw_host or ""), url.port)

    def _held(self, method: str, url: URL) -> bool:
        return any(each.matches(method, url) for each in self._hold)

    def _pattern(self, section: Section, text: str, *, at_home: bool = False) -> Pattern:
        if self._offline and "${" in text:
            text = "http://unset/"
        if not (parts := _PATTERN.fullmatch(text.strip())):
            fix = "Write `POST /posts`, `/delete/*` or `WS wss://example.com/feed`."
            raise section.error(f"{text!r} does not describe a request", fix)
        host = self._host(section, parts["host"]) if parts["host"] else self._home if at_home else None
        if at_home and not host:
            raise section.error(f"{text!r} would allow every site", "Write its host too, or set `base_url`.")
        query = [each if "=" in each else f"{each}=*" for each in (parts["query"] or "").split("&") if each]
        path, *wanted = (each.replace("[", "[[]") for each in map(unquote, (parts["path"], *query)))
        return Pattern(parts["method"] and parts["method"].upper(), host, _plain(path), tuple(wanted))

    def _host(self, section: Section, text: str) -> AllowedHost:
        if self._offline and "${" in text:
            return AllowedHost(text)
        if not (host := AllowedHost.parse(text.strip())) or text.startswith("/"):
            raise section.error(f"{text!r} is no host", "Write example.com, localhost:8000 or *.example.com.")
        return host

    def _base(self, section: Section, text: str | None) -> AllowedHost | None:
        from gatewright.targets.transport import parse_url

        if text is None or (self._offline and "${" in text):
            return AllowedHost(text) if text else None
        url = parse_url(text, section.where)
        return AllowedHost(canonical(url.raw_host or ""), url.port)


def _plain(path: str) -> str:
    """One spelling of the paths that servers commonly take for the same."""
    return posixpath.normpath(re.sub("/+", "/", re.sub(";[^/]*", "", path))).lower()
