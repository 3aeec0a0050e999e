"""What a release or a rollback is about, counted from what is really live."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from os.path import relpath

from gatewright.ci.changes import find_changes
from gatewright.ci.pipeline import Pipeline
from gatewright.ci.testing.tree import has_edits, is_clean
from gatewright.core.errors import InputError
from gatewright.core.text import shortened
from gatewright.release.health import health_of
from gatewright.release.journal import Move, State, Version
from gatewright.release.nginx import read_upstream
from gatewright.release.settings import Setup


@dataclass(frozen=True)
class Scope:
    """`changed` also has the changed services that the `released` ones are built on."""

    released: list[str]
    changed: list[str]


def clean_commit(pipeline: Pipeline) -> str:
    if not (commit := pipeline.git.commit("HEAD")):
        raise InputError("release", "this is not a git repository with a commit", "Commit what to release.")
    if not is_clean(pipeline):
        raise InputError("release", f"the tree is not clean: {_dirt(pipeline)}", "Commit or remove these.")
    return commit


def require_unedited(pipeline: Pipeline, commit: str) -> None:
    if pipeline.git.commit("HEAD") != commit or has_edits(pipeline):
        problem = f"the checkout has changed during the tests or the build: {_dirt(pipeline) or 'HEAD'}"
        raise InputError("release", problem, "They must leave tracked files alone.")


def _dirt(pipeline: Pipeline) -> str:
    options = ("--porcelain", "--no-renames", "--untracked-files=normal", "--ignore-submodules=none")
    return shortened(", ".join(line[3:] for line in pipeline.git.names("status", *options)), 200)


def scope_of(setup: Setup, state: State, commit: str, *, everything: bool) -> Scope:
    pipeline = setup.pipeline

    @cache
    def changed_since(live: str | None) -> list[str]:
        shared = live and pipeline.git.answer("merge-base", live, commit)
        if not everything and shared == commit != live:
            fix = "Use --rollback to go back, or --all to release this commit all the same."
            raise InputError("release", f"this commit is older than {live!s:.12}, which is live", fix)
        # From another branch, a diff with the merge base would miss what only that branch has.
        if everything or not live or shared != live:
            return list(pipeline.settings.services)
        return find_changes(pipeline, live).services

    released, changed = [], set()
    for name in setup.services:
        live = _live_version(setup, state, name)
        if name in (reached := changed_since(live.commit if live else None)):
            released.append(name)
            changed |= set(reached).intersection(pipeline.in_build_order([name]))
    return Scope(released, [name for name in pipeline.in_build_order(released) if name in changed])


def versions_before(setup: Setup, state: State) -> dict[str, Version]:
    """For each service of the last release, the version that it replaced."""
    if not state.releases:
        raise InputError("--rollback", "there is no release in the journal", "Check `release.state`.")
    versions = {}
    for name in state.releases[-1].services:
        earlier = state.versions_of(name)[1:]
        if name not in setup.services or not earlier:
            fix = "Revert the change in git, and release that."
            raise InputError("--rollback", f"{name} has no earlier release to go back to", fix)
        versions[name] = earlier[0]
    return versions


def moves_to(versions: Mapping[str, Version], setup: Setup, state: State) -> list[Move]:
    moves = []
    for name, version in versions.items():
        settings = setup.services[name]
        live, text = read_upstream(settings)
        move = Move(
            service=name,
            folder=relpath(setup.pipeline.folder_of(name), setup.pipeline.folder),
            settings=settings,
            upstream_before=text,
            live=live,
            was_healthy=not health_of(settings, live).fault,
            old=_live_version(setup, state, name),
            new=version,
        )
        moves.append(move)
    return moves


def _live_version(setup: Setup, state: State, name: str) -> Version | None:
    """None if the journal does not know, or someone has put another version there by hand."""
    service = setup.services[name]
    version = next(iter(state.versions_of(name)), None)
    health = health_of(service, read_upstream(service)[0])
    return version if health.fault or not health.fault_as(version) else None
