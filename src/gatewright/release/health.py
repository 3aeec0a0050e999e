"""Asks a server whether it is well, and which release it is."""

import re
import socket
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

import psutil

from gatewright.release.journal import Version
from gatewright.release.settings import Colour, ServiceRelease, endpoint_of

_RELEASE_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}")
_SECONDS = 5
_MAX_BYTES = 2**16


@dataclass(frozen=True)
class Health:
    """`releases` are those that the reply's headers or body name."""

    fault: str | None
    releases: frozenset[str] = frozenset()

    def fault_as(self, version: Version | None) -> str | None:
        if self.fault or version is None or version.id in self.releases:
            return self.fault
        named = ", ".join(sorted(self.releases))
        return f"it answers as {named}" if named else "its reply does not hold $GATEWRIGHT_RELEASE"


def health_of(service: ServiceRelease, colour: Colour | None) -> Health:
    """Of a colour or, for None, of whatever nginx serves."""
    url = urlsplit(service.url)
    path = (colour and service.health) or url._replace(scheme="", netloc="", fragment="").geturl() or "/"
    kind = HTTPSConnection if url.scheme == "https" and not colour else HTTPConnection
    try:
        with closing(kind(service.address(colour) if colour else url.netloc, timeout=_SECONDS)) as connection:
            connection.request("GET", path, headers={"Host": url.netloc, "Cache-Control": "no-cache"})
            reply = connection.getresponse()
            text = f"{reply.headers}{reply.read(_MAX_BYTES).decode(errors='replace')}"
    except (OSError, HTTPException, ValueError) as error:
        return Health(f"it does not answer ({getattr(error, 'strerror', None) or type(error).__name__})")
    fault = None if 200 <= reply.status < 300 else f"it answers with HTTP {reply.status}"
    return Health(fault, frozenset(_RELEASE_ID.findall(text)))


def is_listening(address: str) -> bool:
    with suppress(OSError), socket.create_connection(endpoint_of(address), _SECONDS):
        return True
    return False


def listener_of(address: str) -> psutil.Process | None:
    """The process behind an address, if it is on this machine and this user may see it."""
    with suppress(OSError, psutil.Error), socket.create_connection(endpoint_of(address), _SECONDS) as probe:
        host, port = probe.getpeername()[:2]
        if probe.getsockname()[0] != host:
            return None
        places = {(host, port), ("0.0.0.0", port), ("::", port)}
        for each in psutil.net_connections("tcp"):
            if each.pid and each.status == psutil.CONN_LISTEN and each.laddr in places:
                return _master_of(psutil.Process(each.pid), each.laddr)
    return None


def _master_of(process: psutil.Process, place: object) -> psutil.Process:
    """Workers share their master's socket, and may come and go."""
    with suppress(psutil.Error):
        for parent in process.parents():
            if all(each.laddr != place for each in parent.net_connections("tcp")):
                break
            process = parent
    return process
