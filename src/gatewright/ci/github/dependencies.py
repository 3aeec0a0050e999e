"""The commands that install a project's dependencies on a runner, from the files that declare them."""

import shlex
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path

from gatewright.core.errors import InputError

_PIP = "python -m pip install"
_LIST = (
    """import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\\n")"""
)
# The first that exists decides.
_NODE = {
    "pnpm-lock.yaml": "corepack pnpm install --frozen-lockfile",
    "yarn.lock": "corepack yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "package.json": "npm install",
}


def install_commands(suites: Iterable[str]) -> list[str]:
    """For the root, and each folder on the way to a suite."""
    folders = {Path(), *(folder for name in suites for folder in Path(name).parents)}
    return [
        command if folder == Path() else f"(cd {shlex.quote(f'./{folder}')} && {command})"
        for folder in sorted(folders)
        if "${{" not in str(folder) and str(folder).isprintable()
        for command in (*_python(folder), *_node(folder))
    ]


def _python(folder: Path) -> Iterator[str]:
    if (folder / "requirements.txt").is_file():
        yield f"{_PIP} --requirement requirements.txt"
    if not (file := folder / "pyproject.toml").is_file():
        return
    try:
        declared = tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(str(file), f"this is not TOML: {error}", "Jobs install the app from it.") from None
    if "build-system" in declared:
        # A plain install would be today's code for the baseline too.
        yield f"{_PIP} --editable ."
    elif declared.get("project", {}).get("dependencies"):
        yield f"{_PIP} --requirement <(python -c '{_LIST}' < pyproject.toml)"


def _node(folder: Path) -> list[str]:
    return [command for name, command in _NODE.items() if (folder / name).is_file()][:1]
