"""The suite's files, packed on the coordinator and laid out again on a worker."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.files.text import shown
from gatewright.targets import Target

MAX_BYTES, MAX_FILES = 100 * 2**20, 20_000
_LEFT_OUT = frozenset(
    {".gatewright", ".git", ".envrc", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox"}
)
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


@dataclass
class Files:
    """By their absolute paths here. A worker puts them under a folder, so relative paths still hold."""

    contents: dict[Path, tuple[bytes, int]] = field(default_factory=dict)
    links: dict[Path, Path] = field(default_factory=dict)

    @classmethod
    def of(cls, places: Iterable[Path]) -> "Files":
        files, size = cls(), 0
        try:
            for path in _walk(list(places)):
                if path.is_symlink():
                    files.links[path] = path.resolve()
                elif path.is_file():
                    status = path.stat()
                    if (size := size + status.st_size) > MAX_BYTES or len(files.contents) >= MAX_FILES:
                        raise _too_much(path)
                    files.contents[path] = path.read_bytes(), status.st_mode
        except OSError as error:
            problem = f"{shown(Path(error.filename))} cannot be sent to the workers: {error.strerror}"
            raise InputError("--ray", problem, "Allow reading it, or move it away.") from None
        return files

    def unpack(self, root: Path) -> None:
        for path in (*self.contents, *self.links):
            moved(path, root).parent.mkdir(parents=True, exist_ok=True)
        for path, (content, mode) in self.contents.items():
            moved(path, root).write_bytes(content)
            moved(path, root).chmod(mode)
        for path, destination in self.links.items():
            moved(path, root).symlink_to(moved(destination, root))


def moved(path: Path, root: Path) -> Path:
    return root / path.relative_to(path.anchor)


def runs_code(target: Target) -> bool:
    """Code may read any file or variable. A model or a URL needs only what the suite names."""
    return target.model is None and target.provider != "http"


def digested_files(target: Target) -> list[Path]:
    folder = target.section.folder.resolve()
    return [path.resolve() for name in target.manifest["contents"] if (path := folder / name).is_file()]


def places_of(target: Target) -> Iterator[Path]:
    """The files and folders that a worker needs to build the target, and to call it."""
    yield from digested_files(target)
    settings = str(target.section.identity())
    yield from (path for path in target.host.environment.files if path.name in settings)
    if runs_code(target):
        yield from filter(None, (target.section.folder.resolve(), target.code_root))


def _walk(pending: list[Path]) -> Iterator[Path]:
    seen: set[Path] = set()
    while pending:
        if (path := pending.pop()) in seen or not os.path.exists(path) or _is_left_out(path):  # noqa: PTH110
            continue
        seen.add(path)
        yield path
        if path.is_symlink():
            pending.append(path.resolve())
        elif path.is_dir():
            pending += path.iterdir()


def _is_left_out(path: Path) -> bool:
    if path.name in _LEFT_OUT or path.name.startswith(".env.") or path.name.endswith(".env"):
        return True
    return any((path / mark).exists() for mark in _MARKS_OF_AN_ENVIRONMENT)


def _too_much(path: Path) -> InputError:
    limit = f"{MAX_BYTES >> 20} MB or {MAX_FILES:,} files"
    fix = "Move what the target does not need out of the suite's folder, or install it on the workers."
    return InputError("--ray", f"the files to send pass the limit of {limit} at {shown(path)}", fix)
