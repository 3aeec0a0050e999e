"""The store of a command that works with a suite or without one."""

from pathlib import Path
from typing import TYPE_CHECKING

from gatewright.suite.location import DEFAULT_SUITE, suite_at

if TYPE_CHECKING:
    from gatewright.experiment.workspace import Workspace


def suite_file(suite: Path | None) -> Path | None:
    if suite is None:
        return DEFAULT_SUITE if DEFAULT_SUITE.is_file() else None
    return suite_at(suite)


def workspace_of(file: Path | None, db: str | None) -> "Workspace":
    from gatewright.core.errors import InputError
    from gatewright.experiment.workspace import Workspace

    if file and not file.is_file():
        raise InputError(str(file), "there is no such suite", "Check the path, or write one: gatewright init")
    return Workspace(file.parent if file else Path(), db) if file or db else Workspace.nearest()
