"""Enforces `allow_hosts`, through the audit events that come before a connection or a new process."""

import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FrameType
from typing import Any

from gatewright.app.effects import block
from gatewright.targets.python.handoffs import Function
from gatewright.targets.python.hosts import AllowedHosts, as_address, canonical
from gatewright.targets.python.patching import wrap
from gatewright.targets.python.watch import watched

# These run `uname`, `ldconfig` and the like to describe the machine, as SDKs do for their User-Agent.
_MACHINE_PROBES = frozenset({"platform", "ctypes.util", "uuid"})
_names_of: dict[str, frozenset[str]] = {}
# An effect's name and detail, or None if it is allowed.
_Refusal = tuple[str, str] | None


@cache
def enforce_allowed_hosts() -> None:
    """An audit hook cannot be removed, so only a run that needs one adds it."""
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
        wrap(socket, name, _resolve)
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    judge = _JUDGES.get(event)
    if judge and (scope := watched()) and (hosts := scope.watch.hosts) is not None:  # noqa: SIM102
        if refusal := judge(hosts, *arguments):
            block(scope, *refusal)


def _resolve(original: Function, host: Any, *arguments: Any, **named: Any) -> Any:
    """Notes the name behind each address, since a connection shows only the address."""
    found = original(host, *arguments, **named)
    if host and watched() and not as_address(name := canonical(host)):
        if isinstance(found, list):
            addresses = [each[4][0] for each in found]
        else:
            addresses = [found] if isinstance(found, str) else found[2]
        for address in map(canonical, addresses):
            _names_of[address] = _names_of.get(address, frozenset()) | {name}
    return found


def _reaches(hosts: AllowedHosts, host: str, port: int | None) -> bool:
    def covered() -> bool:
        return any(hosts.cover(name, port) for name in (host, *_names_of.get(host, ())))

    if not covered() and as_address(host):
        # The app may have had the address from before the run, or from a resolver of its own.
        for name in hosts.names(port):
            with suppress(OSError, UnicodeError):
                socket.getaddrinfo(name, None)
    return covered()


def _connection(hosts: AllowedHosts, sender: socket.socket, address: Any) -> _Refusal:
    if address is None:  # the socket is connected already
        return None
    if sender.family in (socket.AF_INET, socket.AF_INET6):
        host, port = canonical(address[0]), address[1]
        shown = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        return None if _reaches(hosts, host, port) else ("connection", shown)
    place = os.fsdecode(address) if isinstance(address, str | bytes) else str(address)
    return None if place.startswith("/") and hosts.cover(place) else ("connection", place)


def _look_up(hosts: AllowedHosts, host: str | bytes | None, *_: Any) -> _Refusal:
    """An address needs no looking up, and is judged when it is connected to."""
    name = canonical(host or "")
    return None if not name or as_address(name) else _reverse_look_up(hosts, name)


def _reverse_look_up(hosts: AllowedHosts, host: Any) -> _Refusal:
    name = canonical(host[0] if isinstance(host, tuple) else host)
    allowed = name == canonical(socket.gethostname()) or _reaches(hosts, name, None)
    return None if allowed else ("connection", f"look-up of {name}")


def _program(_: AllowedHosts, path: Any, *rest: Any) -> _Refusal:
    """Only the program is named: its arguments may hold anything."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("subprocess", "gatewright"):
        frame = frame.f_back
    if frame and frame.f_globals.get("__name__") in _MACHINE_PROBES:
        return None
    return "subprocess", os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else "a program"


def _process(detail: str) -> Callable[..., _Refusal]:
    return lambda *_: ("subprocess", detail)


_JUDGES: dict[str, Callable[..., _Refusal]] = {
    **dict.fromkeys(["socket.connect", "socket.sendto", "socket.sendmsg"], _connection),
    **dict.fromkeys(["socket.getaddrinfo", "socket.gethostbyname"], _look_up),
    **dict.fromkeys(["socket.gethostbyaddr", "socket.getnameinfo"], _reverse_look_up),
    **dict.fromkeys(["subprocess.Popen", "os.exec", "os.posix_spawn", "os.startfile"], _program),
    **{event: _process(event) for event in ("os.system", "os.fork", "os.forkpty", "os.spawn")},
}
