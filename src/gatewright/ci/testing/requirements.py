"""What a layer needs before it can say anything about the code."""

import os
import shutil
import socket
from collections.abc import Iterator
from pathlib import Path

from gatewright.ci.pipeline import Requirements

_CONNECT_SECONDS = 5


def unmet(requires: Requirements, folder: Path) -> Iterator[str]:
    for name in requires.env:
        if not os.environ.get(name, "").strip():
            yield f"{name} is not set"
    for program in requires.commands:
        if not shutil.which(folder / program if "/" in program else program):
            yield f"{program} is not installed"
    for address in requires.tcp:
        host, _, port = address.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        except (OSError, UnicodeError):
            yield f"nothing listens on {address}"
