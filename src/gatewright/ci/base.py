"""The commit that changes are counted from, and the files that differ from it."""

import os
from dataclasses import dataclass

from gatewright.ci.pipeline import Pipeline
from gatewright.core.errors import InputError
from gatewright.files.git import Git

_FETCH_ALL = "Fetch the whole history and its tags (`fetch-depth: 0`)."


@dataclass(frozen=True)
class Base:
    """`name` is a tag, a ref or a commit id. Without a `commit` there is no base, and `reason` says why."""

    name: str | None
    commit: str | None
    reason: str


def find_base(pipeline: Pipeline, since: str | None) -> Base:
    git = pipeline.git
    if not git.commit("HEAD"):
        return Base(None, None, "This is not a git repository with a commit.")
    shallow = git.answer("rev-parse", "--is-shallow-repository") == "true"
    hint = f" This clone is shallow. {_FETCH_ALL}" if shallow else ""
    if since is not None:
        if not (shallow or git.commit(since)):
            raise InputError(
                "--since", f"{since!r} is not a commit here", "Name a branch, a tag or a commit."
            )
        if commit := _fork_point(git, since):
            return Base(since, commit, f"Changes are counted from {since}.")
        return Base(None, None, f"There is no history in common with {since}.{hint}")
    if branch := os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"):
        refs = [
            os.environ.get("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
            f"refs/remotes/origin/{branch}",
            f"refs/heads/{branch}",
        ]
        if commit := next(filter(None, (_fork_point(git, ref) for ref in refs if ref)), None):
            return Base(commit, commit, f"Changes are counted from the merge base with {branch}.")
        return Base(None, None, f"The merge base with {branch} is not here.{hint or f' {_FETCH_ALL}'}")
    if tag := deploy_tag(pipeline):
        return Base(tag, git.commit(f"refs/tags/{tag}"), f"Changes are counted from the deploy tag {tag}.")
    return Base(
        None, None, f"No tag like {pipeline.settings.deploy_tag} is an ancestor of this commit.{hint}"
    )


def deploy_tag(pipeline: Pipeline) -> str | None:
    """The nearest in history. Dates and names can lie."""
    return pipeline.git.answer(
        "describe", "--tags", "--abbrev=0", f"--match={pipeline.settings.deploy_tag}", "HEAD"
    )


def changed_files(pipeline: Pipeline, commit: str) -> list[str]:
    """Committed or not. A rename counts under both names."""
    git = pipeline.git.top
    names = git.names("diff", "--name-only", "--no-renames", "--ignore-submodules=none", commit, "--")
    names += git.names("ls-files", "--others", "--exclude-standard")
    return sorted({os.path.relpath(git.folder / name, pipeline.folder) for name in names})


def _fork_point(git: Git, ref: str) -> str | None:
    commit = git.commit(ref)
    return commit and git.answer("merge-base", commit, "HEAD")
