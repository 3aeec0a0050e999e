"""A commit's files in a temporary folder. Nothing is written to the repository, so nothing needs undoing."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.experiment.snapshot import redirect
from gatewright.files.git import Git

_SUBMODULE = "160000 commit "
_CACHES = frozenset({".cache", ".vite", ".vite-temp", ".tmp"})
# Built from today's source, these would make the baseline today's version.
_BUILD_FOLDERS = frozenset({"dist", "build", "out", "target", "bin", ".next", ".output"})
_CODE_SUFFIXES = frozenset(
    {".py", ".pyc", ".js", ".mjs", ".cjs", ".ts", ".so", ".jar", ".class", ".dll", ".wasm"}
)


@dataclass
class Snapshot:
    """`home` is the temporary folder. `lent` are the untracked things that it has from the working tree."""

    working_tree: Path
    home: Path
    lent: list[str] = field(default_factory=list)

    @property
    def root(self) -> Path:
        return self.home / "tree" / self.working_tree.name

    @property
    def redirect(self) -> redirect.Redirect:
        return redirect.Redirect(self.working_tree, self.root)

    def fill(self, commit: str) -> None:
        self._check_out(self.working_tree, commit, self.root)
        self.hook.mkdir()
        shutil.copy(redirect.__file__, self.hook / "sitecustomize.py")

    def lend_data(self, files: Iterable[Path]) -> None:
        """Those that git ignores, such as a search index, unless they look built from source."""
        ignored = self._untracked("--ignored", "--exclude-standard")
        for file in (file.resolve() for file in files):
            copy = self.redirect.moved(file)
            if not copy or copy.exists() or ignored.isdisjoint({file, *file.parents}):
                continue
            name = copy.relative_to(self.root)
            is_code = file.suffix in _CODE_SUFFIXES or os.access(file, os.X_OK)
            if not is_code and _BUILD_FOLDERS.isdisjoint(name.parts):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy)
                self.lent.append(name.as_posix())

    def is_lent(self, path: Path) -> bool:
        return any(path.is_relative_to(self.working_tree / name) for name in self.lent)

    def variables(self) -> dict[str, str]:
        """What keeps the programs that run here from the working tree's code."""
        searched = {
            name: os.pathsep.join(self._search_entry(entry) for entry in value.split(os.pathsep))
            for name in ("PATH", "NODE_PATH", "PYTHONPATH")
            if (value := os.environ.get(name))
        }
        return searched | {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(self.hook), searched.get("PYTHONPATH")])),
            redirect.WORKING_TREE: str(self.working_tree),
            redirect.SNAPSHOT: str(self.root),
            # `uv run` would otherwise install the snapshot into the user's environment.
            **({"UV_NO_SYNC": "1"} if any(_is_venv(self.root / name) for name in self.lent) else {}),
        }

    @property
    def hook(self) -> Path:
        """On PYTHONPATH, this folder redirects a program's imports."""
        return self.home / "hook"

    def _search_entry(self, entry: str) -> str:
        moved = self.redirect.moved(entry) if Path(entry).is_absolute() else None
        return str(moved) if moved and not self.is_lent(Path(entry).resolve()) else entry

    def _check_out(self, repository: Path, commit: str, folder: Path) -> None:
        git, own_index = Git(repository), {"GIT_INDEX_FILE": str(self.home / "index")}
        folder.mkdir(parents=True, exist_ok=True)
        git.run("read-tree", "--no-sparse-checkout", "--no-recurse-submodules", commit, env=own_index)
        git.run("checkout-index", "--all", f"--prefix={folder}/", env=own_index)
        (self.home / "index").unlink()
        for entry in git.names("ls-tree", "-r", commit):
            pinned, _, name = entry.removeprefix(_SUBMODULE).partition("\t")
            if entry.startswith(_SUBMODULE) and (repository / name / ".git").exists():
                if not Git(repository / name).commit(pinned):
                    problem = f"the submodule {name} lacks commit {pinned[:12]}"
                    raise InputError("--against", problem, "Fetch that submodule's whole history.")
                self._check_out(repository / name, pinned, folder / name)
        for path in sorted(self._untracked(repository=repository)):
            self._lend(path, folder / path.relative_to(repository))

    def _untracked(self, *options: str, repository: Path | None = None) -> set[Path]:
        git = Git(repository or self.working_tree)
        return {git.folder / name for name in git.names("ls-files", "--others", "--directory", *options)}

    def _lend(self, path: Path, place: Path) -> None:
        """Installed packages and local settings belong to the machine, and to no version."""
        if os.path.lexists(place) or not place.parent.is_dir():
            return
        if path.name == "node_modules" and path.is_dir():
            self._link_packages(path, place)
        elif _is_venv(path):
            place.symlink_to(path)
        elif path.is_file() and (path.name.startswith(".env") or path.suffix == ".env"):
            shutil.copy(path, place)
        else:
            return
        self.lent.append(place.relative_to(self.root).as_posix())

    def _link_packages(self, folder: Path, place: Path) -> None:
        """One by one, because a workspace's own packages are links into the working tree."""
        place.mkdir()
        for entry in folder.iterdir():
            if entry.name.startswith("@") or entry.name == ".bin":
                self._link_packages(entry, place / entry.name)
            elif entry.name not in _CACHES:
                (place / entry.name).symlink_to((entry.is_symlink() and self.redirect.moved(entry)) or entry)


def _is_venv(path: Path) -> bool:
    return os.path.isfile(path / "pyvenv.cfg") or os.path.isdir(path / "conda-meta")  # noqa: PTH112, PTH113
