"""A branch for a repair, in the checkout itself, since that is where the dependencies are installed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gatewright.ci.pipeline import Pipeline
from gatewright.ci.testing.tree import runners_files, untracked
from gatewright.files.git import Git

MARK = "[ci-autofix]"
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Gatewright"), ("EMAIL", "gatewright@invalid"))
}


@dataclass
class Branch:
    """`origin` is the branch that was checked out, if any. `litter` is what the failed run left behind."""

    pipeline: Pipeline
    git: Git
    name: str
    base: str
    origin: str | None
    litter: set[Path]
    kept: bool = False

    def commit(self, subject: str) -> str:
        """All that differs from the base as one commit, whether or not the command made commits itself."""
        self._stage()
        tree = self.git.run("write-tree").strip()
        commit = self.git.run("commit-tree", tree, "-p", self.base, given=f"{MARK} {subject}\n", env=_AUTHOR)
        self.git.run("checkout", "--quiet", "--force", "-B", self.name, commit.strip())
        return commit.strip()

    def ignored_files(self) -> set[Path]:
        """Without those in ignored folders, such as dependencies and caches, and without reports."""
        names = self.git.names("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
        files = {self.git.folder / name for name in names if not name.endswith("/")}
        return files - runners_files(self.pipeline)

    def leave(self) -> None:
        self._stage()  # so that new files go too
        # Caches such as Python's know a file by its size and its second: the mended code must not live on.
        time.sleep(1.02 - time.time() % 1)
        self.git.run(
            "checkout", "--quiet", "--force", *(("-B", self.origin) if self.origin else ()), self.base
        )
        if not self.kept:
            self.git.answer("branch", "--delete", "--force", self.name)

    def _stage(self) -> None:
        self.git.run("add", "--update")
        new = untracked(self.pipeline) - runners_files(self.pipeline) - self.litter
        names = "".join(f"{file}\0" for file in new)
        if new:
            options = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self.git.run("add", *options, given=names, env={"GIT_LITERAL_PATHSPECS": "1"})


def branch_name(commit: str) -> str:
    return f"ci-autofix/{commit[:12]}"


@contextmanager
def on_new_branch(pipeline: Pipeline, base: str) -> Iterator[Branch]:
    """The tree must be clean. Afterwards it is as it was, and the branch is gone unless it is `kept`."""
    git = pipeline.git.top
    origin = git.answer("symbolic-ref", "--quiet", "--short", "HEAD")
    branch = Branch(pipeline, git, branch_name(base), base, origin, untracked(pipeline))
    git.run("checkout", "--quiet", "-b", branch.name)
    try:
        yield branch
    finally:
        branch.leave()
