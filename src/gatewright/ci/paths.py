"""Which files a pipeline's patterns stand for. Names are relative to the pipeline's folder."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from gatewright.core.text import nfc

# These are for people wherever they lie. Any other Markdown file may be a prompt.
_FOR_PEOPLE = re.compile(
    r"(readme|changelog|contributing|licen[cs]e|security|code_of_conduct)(\.(md|rst|txt|adoc))?",
    re.IGNORECASE,
)
# What pins the dependencies, or the build, of every project below it.
_WORKSPACE_FILES = re.compile(
    r"package(-lock)?\.json|pnpm-(lock|workspace)\.yaml|tsconfig.*\.json|pyproject\.toml|(requirements|constraints).*\.txt"
    r"|go\.(mod|sum|work)|Cargo\.toml|pom\.xml|(build|settings)\.gradle(\.kts)?|Gemfile|.*\.lockb?"
)


def matches(name: str, patterns: Iterable[str]) -> bool:
    """A pattern is a file, a folder with all that is in it, or a glob whose `*` also crosses folders."""
    name = nfc(name)
    for pattern in (posixpath.normpath(nfc(each).lstrip("/") or ".") for each in patterns):
        if pattern == "." or name == pattern or name.startswith(f"{pattern}/"):
            return True
        globs = {pattern, pattern.replace("**/", "")}
        if any(fnmatchcase(name, glob) or fnmatchcase(name, f"{glob}/*") for glob in globs):
            return True
    return False


def is_for_people(name: str) -> bool:
    return bool(_FOR_PEOPLE.fullmatch(posixpath.basename(name)))


def is_in_manual(name: str) -> bool:
    return not {"doc", "docs"}.isdisjoint(name.split("/")[:-1])


def is_workspace_file(file: str) -> bool:
    return bool(_WORKSPACE_FILES.fullmatch(file))


def governs(name: str, folder: str) -> bool:
    """Whether this is a manifest or a lock file above `folder`."""
    home, file = posixpath.split(name)
    return is_workspace_file(file) and (not home or folder.startswith(f"{home}/"))
