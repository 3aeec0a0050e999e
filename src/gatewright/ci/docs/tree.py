"""The files around the documentation, as a case-sensitive checkout has them."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from gatewright.core.text import nfc
from gatewright.files.git import Git

_NOT_THE_PROJECTS = frozenset({"node_modules", "site-packages", "__pycache__", ".git", ".gatewright"})


class Tree:
    """`root` is the repository's or, outside one, the folder that stands for it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.is_repository = (root / ".git").exists()
        self._listings: dict[Path, dict[str, str]] = {}

    def files_below(self, folder: Path) -> list[Path]:
        """Without those that git ignores, unless it ignores them all."""
        listed = Git(folder).answer("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        files = {folder / name for name in listed.split("\0") if name} if listed else _walk(folder)
        return sorted(
            file
            for file in files
            if _NOT_THE_PROJECTS.isdisjoint(file.relative_to(folder).parts) and file.is_file()
        )

    def spelling(self, path: Path) -> Path | None:
        """The path as it is on disk, if it is there in any letter case."""
        found = Path(path.anchor)
        for part in path.parts[1:]:
            names = self._listing(found)
            if not (name := names.get(nfc(part)) or names.get(f"/{nfc(part).lower()}")):
                return None
            found /= name
        return found if found.exists() else None

    def has(self, path: Path) -> bool:
        path = Path(os.path.normpath(path))
        return nfc(str(self.spelling(path))) == nfc(str(path))

    def has_ending(self, name: str) -> bool:
        """Whether any file or folder's path ends like this."""
        return f"/{nfc(name).strip('/')}/" in self._all_paths

    @cached_property
    def _all_paths(self) -> str:
        names = (file.relative_to(self.root).as_posix() for file in self.files_below(self.root))
        return nfc("\0".join(f"/{name}/" for name in names))

    def _listing(self, folder: Path) -> dict[str, str]:
        """By name and, after a slash, which no name holds, by name in lower case."""
        if folder not in self._listings:
            try:
                names = [each.name for each in folder.iterdir()]
            except OSError:
                names = []
            self._listings[folder] = {
                key: name for name in names for key in (nfc(name), f"/{nfc(name).lower()}")
            }
        return self._listings[folder]


def _walk(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        folders[:] = [
            name
            for name in folders
            if name not in _NOT_THE_PROJECTS and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        yield from (Path(folder, name) for name in files)
