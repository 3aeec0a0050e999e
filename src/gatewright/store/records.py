"""Named facts that must outlive a CI checkout: in a shared database, or else as refs on the git remote."""

from pathlib import Path
from typing import Any, Protocol

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from gatewright.core.errors import EvidenceError
from gatewright.files.git import Git
from gatewright.store.database import Database
from gatewright.store.rows import body
from gatewright.store.tables import records

_REFS = "refs/gatewright/"


class Records(Protocol):
    """Names are paths of letters, digits and hyphens. Raises `EvidenceError` if they cannot be reached."""

    @property
    def where(self) -> str: ...

    def names(self, folder: str) -> set[str]:
        """Every name under `folder/`."""

    def claim(self, name: str, details: dict[str, Any]) -> bool:
        """False if the name is taken. Of two who claim it at once, one wins."""


class DatabaseRecords:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.where = database.where

    def names(self, folder: str) -> set[str]:
        with self._database.read() as connection:
            return set(
                connection.scalars(select(records.c.name).where(records.c.name.startswith(f"{folder}/")))
            )

    def claim(self, name: str, details: dict[str, Any]) -> bool:
        with self._database.write() as connection:
            try:
                connection.execute(records.insert(), {"name": name, "body": body(details)})
            except IntegrityError:
                connection.rollback()
                return False
        return True


class GitRecords:
    """Each record is a ref to an empty commit whose message holds the details. No branch or tag changes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.where = f"{_REFS} in git"
        remotes = self._git("remote").split()
        self.remote = "origin" if "origin" in remotes else next(iter(remotes), None)
        self.where = f"{_REFS} on {self.remote or 'this clone'}"

    @staticmethod
    def possible_in(folder: Path) -> bool:
        return any((each / ".git").exists() for each in (folder.resolve(), *folder.resolve().parents))

    def names(self, folder: str) -> set[str]:
        refs = self._git("for-each-ref", "--format=%(refname)", f"{_REFS}{folder}/").split()
        if self.remote:
            refs += self._git("ls-remote", "--refs", "--", self.remote, f"{_REFS}{folder}/*").split()[1::2]
        return {ref.removeprefix(_REFS) for ref in refs}

    def claim(self, name: str, details: dict[str, Any]) -> bool:
        ref = _REFS + name
        commit = self._git(
            "commit-tree", "--no-gpg-sign", self._git("mktree").strip(), given=body(details)
        ).strip()
        try:
            if self.remote:
                # An empty lease means "only if the ref does not exist". The user's hooks are for their code.
                self._git(
                    "push", "--no-verify", f"--force-with-lease={ref}:", "--", self.remote, f"{commit}:{ref}"
                )
            self._git("update-ref", ref, commit, "")
        except EvidenceError:
            if name in self.names(name.rpartition("/")[0]):
                return False
            raise
        return True

    def _git(self, *arguments: str, given: str = "") -> str:
        identity = {
            f"GIT_{role}_{part}": "gatewright"
            for role in ("AUTHOR", "COMMITTER")
            for part in ("NAME", "EMAIL")
        }
        try:
            return Git(self._folder).run(*arguments, given=given, env=identity)
        except EvidenceError as error:
            fix = "Give this job access to the remote (to push, too), or keep the record in a shared --db."
            raise EvidenceError(self.where, error.problem, fix) from None
