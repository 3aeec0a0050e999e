"""What identifies a target or a check: its settings, and the content of the files behind it."""

from collections.abc import Iterable
from glob import glob
from hashlib import file_digest
from os.path import relpath
from pathlib import Path
from typing import Any

from gatewright.core.digest import digest
from gatewright.suite.section import Section

_GENERATED = frozenset({"__pycache__", ".gatewright", ".git"})


def manifest_of(section: Section, contents: dict[str, str]) -> dict[str, Any]:
    """The settings are kept as written, with `${NAME}` unexpanded."""
    return {
        "digest": digest([_functions_by_name(section.identity()), contents]),
        "settings": _functions_by_name(section.raw),
        "contents": dict(sorted(contents.items())),
    }


def file_digests(files: Iterable[Path], folder: Path) -> dict[str, str]:
    """By relative path, so that a digest is the same in every checkout."""
    digests = {}
    for path in files:
        with path.open("rb") as file:
            name = Path(relpath(path.resolve(), folder.resolve())).as_posix()
            digests[name] = file_digest(file, "sha256").hexdigest()
    return digests


def matching_files(pattern: Section) -> list[Path]:
    """The files that a glob matches. A folder stands for everything in it."""
    names = glob(pattern.value(), root_dir=pattern.folder, recursive=True, include_hidden=True)  # noqa: PTH207
    matches = [pattern.folder / name for name in names]
    files = [file for match in matches for file in (match, *match.rglob("*")) if file.is_file()]
    files = [file for file in files if _GENERATED.isdisjoint(Path(relpath(file, pattern.folder)).parts)]
    if not files:
        raise pattern.error(f"no file matches {pattern.raw!r}", "Globs are relative to the suite.")
    return files


def function_name(function: Any) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__))


def _functions_by_name(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: function_name(value) if callable(value) else value for key, value in settings.items()}
