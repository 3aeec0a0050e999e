"""nginx: where its upstreams point, and whether it has really moved on."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from gatewright.core.errors import InputError
from gatewright.core.result import ExitCode
from gatewright.files.text import read_text, shown
from gatewright.files.writing import replace_text
from gatewright.release.refusal import Refusal
from gatewright.release.settings import OTHER, Colour, ReleaseSettings, ServiceRelease
from gatewright.release.shell import Shell, output_of
from gatewright.release.waiting import becomes_true

# In the title of a worker that takes no new connections, and is finishing those that it has.
_LEAVING = "shutting down"


def read_upstream(service: ServiceRelease) -> tuple[Colour, str]:
    """The live colour, and the file's text."""
    text = read_text(service.upstream) if service.upstream.is_file() else ""
    server = re.fullmatch(r"\s*server\s+(\S+?)\s*;\s*", re.sub(r"#.*", "", text))
    for colour in OTHER:
        if server and server[1] == service.address(colour):
            return colour, text
    fix = f"Write just `server {service.blue};` or the same for green, and include it in an `upstream` block."
    raise InputError(shown(service.upstream), "this file does not name the live colour", fix)


def upstream_text(service: ServiceRelease, colour: Colour, *, with_backup: bool = False) -> str:
    if not with_backup:
        return f"server {service.address(colour)};\n"
    # By default one failed request would send all to the backup for ten seconds.
    return f"server {service.address(colour)} max_fails=0;\nserver {service.address(OTHER[colour])} backup;\n"


class Nginx:
    def __init__(self, settings: ReleaseSettings, shell: Shell) -> None:
        self._settings, self._shell = settings, shell
        self._master: psutil.Process | None = None

    def write(self, upstreams: Mapping[Path, str]) -> None:
        for file, text in upstreams.items():
            replace_text(file, text)

    def test(self) -> None:
        output_of(self._shell.run(self._settings.nginx.test), "nginx's test of its configuration")

    def reload(self) -> None:
        """Returns once no worker with the earlier configuration takes connections."""
        earlier = self._workers().keys()
        output_of(self._shell.run(self._settings.nginx.reload, serves=True), "nginx's reload")

        def has_moved_on() -> bool:
            taking = {pid for pid, title in self._workers().items() if _LEAVING not in title}
            return bool(taking) and taking.isdisjoint(earlier)

        if not becomes_true(has_moved_on, self._settings.ready_timeout):
            raise Refusal("nginx kept its old workers after the reload", "Its error log says why.")

    def is_drained(self) -> bool:
        return not any(_LEAVING in title for title in self._workers().values())

    def _workers(self) -> dict[int, str]:
        titles = {}
        with suppress(psutil.NoSuchProcess):
            for child in self._find_master().children():
                with suppress(psutil.NoSuchProcess):
                    if "worker" in (title := " ".join(child.cmdline())):
                        titles[child.pid] = title
        return titles

    def _find_master(self) -> psutil.Process:
        if self._master and self._master.is_running():
            return self._master
        with suppress(ValueError, psutil.Error):
            master = psutil.Process(int(self._shell.run(self._settings.nginx.pid).log))
            if "nginx: master" in " ".join(master.cmdline()):
                self._master = master
                return master
        fix = "Start nginx, or mend `release.nginx.pid`, a command that prints its master's process id."
        raise Refusal("nginx is not to be found on this machine", fix, ExitCode.INSUFFICIENT)
