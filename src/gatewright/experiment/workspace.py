"""`.gatewright/`, beside the suite: the default store, and a folder of artifacts for each run."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from gatewright.core.errors import EvidenceError, InputError
from gatewright.files.text import shown

if TYPE_CHECKING:
    from gatewright.store import Database, Runs

_FOLDER, _STORE, _RUNS = ".gatewright", "gatewright.db", "runs"


@dataclass
class Workspace:
    """`db` and `out` are the user's choices, if any. The store is opened on first use."""

    beside: Path
    db: str | None = None
    out: Path | None = None

    def __post_init__(self) -> None:
        # Absolute, since an app may change the working directory.
        self.beside, self.out = self.beside.absolute(), self.out and self.out.absolute()
        self.db = self.db or os.environ.get("GATEWRIGHT_DB") or None

    @classmethod
    def nearest(cls, db: str | None = None, out: Path | None = None) -> Self:
        """For commands that take no suite: the store used last, here or up to two folders down."""
        if db and "://" not in db and not Path(db).is_file():
            raise InputError("--db", f"there is no store {db}", "Check the path.")
        found = _near_here(f"{_FOLDER}/{_STORE}")
        newest = max(found, key=lambda path: path.stat().st_mtime, default=None)
        return cls(newest.parents[1] if newest else Path(), db, out)

    @classmethod
    def only_one(cls, db: str | None) -> Self:
        """For what must not be done to the wrong store, or seem done where there is none."""
        workspace, found = cls.nearest(db), _near_here(f"{_FOLDER}/{_STORE}")
        if not workspace.db and len(found) != 1:
            problem = f"there are several stores here: {', '.join(map(str, found))}"
            raise InputError("", problem if found else "there is no store here", "Name one with --db.")
        return workspace

    @cached_property
    def database(self) -> "Database":
        from gatewright.store.database import Database, store_url

        return Database(store_url(self.db or self.own_folder() / _STORE))

    @property
    def runs(self) -> "Runs":
        from gatewright.store import Runs

        return Runs(self.database)

    def folder_for(self, run_id: str) -> Path:
        return self.out or self.own_folder() / _RUNS / run_id

    def default_folders_of(self, run_id: str) -> list[Path]:
        """Where a run's artifacts were written without `--out`, beside the store or near here."""
        homes = {*_near_here(_FOLDER), self.beside / _FOLDER, Path(self.db or ".").parent}
        return [
            folder for home in homes if home.name == _FOLDER and (folder := home / _RUNS / run_id).is_dir()
        ]

    def clear_out(self, *names: str) -> None:
        """Remove an earlier run's artifacts now, lest they pass for those of a run that is killed."""
        if self.out:
            try:
                self.out.mkdir(parents=True, exist_ok=True)
                for name in names:
                    (self.out / name).unlink(missing_ok=True)
            except OSError as error:
                problem = f"cannot write to {shown(self.out)}: {error.strerror}"
                raise InputError("--out", problem, "Name a folder that can be written to.") from None

    def spare(self, inputs: Collection[Path], names: Iterable[str]) -> None:
        """Refuse an `--out` where artifacts would replace what the run reads, and write nothing there."""
        for name in names if self.out else ():
            if self.out and (path := self.out / name).resolve() in inputs:
                self.out = None
                raise InputError(
                    "--out", f"the run would overwrite its own input {shown(path)}", "Name another folder."
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "database" in vars(self):
            self.database.close()

    def own_folder(self) -> Path:
        folder = self.beside / _FOLDER
        with writing_to(folder):
            if not (ignore := folder / ".gitignore").exists():
                folder.mkdir(exist_ok=True)
                ignore.write_text("*\n")
        return folder


def _near_here(name: str) -> list[Path]:
    return [path for depth in range(3) for path in Path().glob("[!.]*/" * depth + name)]


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Make room or allow writing there, or choose other places with --out and --db."
        raise EvidenceError(shown(folder), f"cannot write here: {error.strerror}", fix) from None
