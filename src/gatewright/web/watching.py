"""The suite's monitor, set up when a request first needs it."""

from contextlib import ExitStack
from dataclasses import replace
from threading import Lock
from typing import Annotated
from weakref import finalize

from fastapi import Depends, HTTPException, Request

from gatewright.core.errors import InputError
from gatewright.experiment.workspace import Workspace
from gatewright.monitor.watch import Watch
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite
from gatewright.web.site import NotFoundError, OnSite

_setting_up = Lock()


class _WithoutKeys(Environment):
    """The server runs checks, so they need their code and their variables. It asks no judge."""

    def key(self, name: str, where: str, *, required: bool = True) -> str | None:
        return super().key(name, where, required=False)


def _watch(request: Request, site: OnSite) -> Watch:
    if site.suite is None:
        raise NotFoundError("", "this server has no suite to monitor", "Start it as: gatewright serve SUITE")
    with _setting_up:
        if not hasattr(request.app.state, "watch"):
            with ExitStack() as cleanup:
                request.app.state.watch = _set_up(site.suite, site.workspace, cleanup)
                finalize(request.app, cleanup.pop_all().close)
    watch: Watch = request.app.state.watch
    return watch


def _set_up(suite: Suite, workspace: Workspace, cleanup: ExitStack) -> Watch:
    environment = _WithoutKeys()
    try:
        live = Suite.parse(replace(suite.section, environment=environment), environment, suite.document)
        return Watch(live, workspace, cleanup)
    except InputError as error:
        # The fault is the server's, so an app must keep its records and send them again.
        raise HTTPException(503, environment.redactor().message(str(error))) from None


OnWatch = Annotated[Watch, Depends(_watch)]
