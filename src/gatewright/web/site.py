"""What a server serves."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from gatewright.core.errors import InputError
from gatewright.experiment.workspace import Workspace
from gatewright.retention.pruning import count_prunings
from gatewright.review.desk import Desk
from gatewright.store import Database, Runs, StoredRun
from gatewright.suite.settings import Suite


class NotFoundError(InputError):
    """Answered with 404."""


@dataclass(frozen=True)
class Site:
    """Without a suite there are runs to look at, and no review."""

    workspace: Workspace
    database: Database
    suite: Suite | None
    desk: Desk | None

    def run(self, run_id: str) -> StoredRun:
        try:
            return Runs(self.database).get(run_id)
        except InputError:
            raise NotFoundError("", f"there is no run {run_id[:60]!r}") from None

    def key_of(self, *runs: StoredRun) -> Hashable:
        """For keeping these runs' figures, until a pruning: they may quote what it removes."""
        return self.database, count_prunings(self.database), *(run.number for run in runs)


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


OnSite = Annotated[Site, Depends(_site)]


async def _desk(site: OnSite) -> Desk:
    if site.desk is None:
        raise NotFoundError(
            "", "this server has no suite, so no review", "Start it as: gatewright serve SUITE"
        )
    return site.desk


AtDesk = Annotated[Desk, Depends(_desk)]
