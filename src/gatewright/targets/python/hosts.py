"""`allow_hosts`: which names, addresses and sockets an app may reach."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address

_ENTRY = re.compile(r"(?:\[(?P<v6>[^]]+)]|(?P<name>(?:\*\.)?[\w-]+(?:\.[\w-]+)*\.?))(?::(?P<port>\d{1,5}))?")


@dataclass(frozen=True)
class AllowedHost:
    """`host` is a name, `*.domain`, an address or a Unix socket's path. No `port` means any."""

    host: str
    port: int | None = None

    @classmethod
    def parse(cls, entry: str) -> "AllowedHost | None":
        if entry.startswith("/"):
            return cls(entry)
        if address := as_address(entry):
            return cls(address)
        if not (match := _ENTRY.fullmatch(entry)) or (match["v6"] and not as_address(match["v6"])):
            return None
        port = int(match["port"]) if match["port"] else None
        return (
            cls(canonical(match["v6"] or match["name"]), port) if port is None or 0 < port < 2**16 else None
        )

    def covers(self, host: str, port: int | None) -> bool:
        named = host.endswith(self.host[1:]) if self.host.startswith("*.") else host == self.host
        return named and (port is None or self.port in (None, port))


class AllowedHosts:
    def __init__(self, entries: Iterable[AllowedHost]) -> None:
        self._entries = tuple(entries)

    def cover(self, host: str, port: int | None = None) -> bool:
        """Without a `port`, whether any port of the host is allowed."""
        return any(entry.covers(host, port) for entry in self._entries)

    def names(self, port: int | None) -> list[str]:
        """The names that are listed in full, and so can be looked up."""
        hosts = (entry.host for entry in self._entries if entry.covers(entry.host, port))
        return [host for host in hosts if host[0] not in "*/" and not as_address(host)]


def canonical(host: str | bytes) -> str:
    """One spelling for each name and address."""
    text = host if isinstance(host, str) else host.decode(errors="replace")
    if not text.isascii():
        with suppress(UnicodeError):
            text = text.encode("idna").decode()
    return as_address(text) or text.lower().removesuffix(".")


def as_address(host: str) -> str | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return str(address.ipv4_mapped or address if isinstance(address, IPv6Address) else address)
