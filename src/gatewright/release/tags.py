"""A release's name, its notes, and its tag."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime

from gatewright.core.errors import EvidenceError
from gatewright.core.text import well_formed
from gatewright.files.writing import replace_text
from gatewright.release.journal import Journal, Move, Release, Version
from gatewright.release.settings import Setup
from gatewright.reports.escaping import markdown_line

_MAX_COMMITS = 200


def new_version(commit: str) -> Version:
    return Version(id=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(3).hex()}", commit=commit)


def tag_for(version: Version, setup: Setup) -> str:
    pattern = setup.pipeline.settings.deploy_tag
    tag = pattern.replace("*", version.id, 1)
    if (
        tag == pattern
        or tag[0] == "-"
        or setup.pipeline.git.answer("check-ref-format", f"refs/tags/{tag}") is None
    ):
        fix = "Write a name with one *, such as deploy-*."
        raise setup.pipeline.section["deploy_tag"].error(f"no tag can be made from {pattern!r}", fix)
    return tag


def describe(version: Version, moves: Sequence[Move], evidence: Sequence[str], setup: Setup) -> Release:
    git, tag = setup.pipeline.git, tag_for(version, setup)
    bases = {move.old.commit for move in moves if move.old and git.commit(move.old.commit)}
    base = bases and git.answer("merge-base", "--octopus", *bases)
    span = f"{base}..{version.commit}" if base else version.commit
    sections = {
        "Services": [f"{move.service}: {move.live} to {move.idle}" for move in moves],
        "Evidence": evidence,
        "Commits": git.names(
            "log", "--no-merges", f"--max-count={_MAX_COMMITS}", "--format=%h %s", span, "--"
        ),
    }
    lines = [f"# {tag}", "", f"Commit {version.commit}."]
    for title, items in sections.items():
        lines += ["", f"## {title}", "", *(f"- {markdown_line(item)}" for item in items or ["none"])]
    return Release(
        **version.model_dump(),
        services=[move.service for move in moves],
        tag=tag,
        notes=setup.pipeline.redactor().text(well_formed("\n".join(lines) + "\n")),
        at=datetime.now(UTC),
    )


def publish(journal: Journal, setup: Setup) -> None:
    """Tags each release that went live and lacks its tag. Raises if the newest is left without."""
    for release in journal.state.releases:
        if release.tagged:
            continue
        replace_text(journal.folder / "notes" / f"{release.id}.md", release.notes)
        try:
            _tag(release, setup)
        except EvidenceError as error:
            if release is journal.state.releases[-1]:
                problem = f"{release.id} is live, but its tag is not published: {error.problem}"
                raise EvidenceError("", problem, "Mend that. The next call tries again.") from None
        else:
            release.tagged = True
            journal.save()


def _tag(release: Release, setup: Setup) -> None:
    git, ref = setup.pipeline.git, f"refs/tags/{release.tag}"
    # Fixed, so that another checkout makes the very same tag, and needs no identity of its own.
    tagger = {
        "GIT_COMMITTER_NAME": "Gatewright",
        "GIT_COMMITTER_EMAIL": "gatewright@localhost",
        "GIT_COMMITTER_DATE": release.at.isoformat(timespec="seconds"),
    }
    if git.commit(ref) != release.commit:
        options = ("--annotate", "--cleanup=verbatim", "--file=-")
        git.run("tag", *options, release.tag, release.commit, given=release.notes, env=tagger)
    if remote := setup.settings.remote or (git.answer("remote", "get-url", "origin") and "origin"):
        git.run("push", "--quiet", "--", remote, ref)
