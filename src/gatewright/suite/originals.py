"""`copied_from`: the files that a suite holds copies of. A copy that has fallen behind tests the past."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from gatewright.files.limits import MAX_WHOLE_BYTES
from gatewright.files.text import opening, shown
from gatewright.suite.section import Section

_MARK_CHARS = 12


def mark_of(file: Path) -> str:
    """The same in a checkout with either line ending."""
    with opening(file, MAX_WHOLE_BYTES):
        return sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:_MARK_CHARS]


def require_unchanged(section: Section, marks: Mapping[str, str]) -> None:
    """An original that is gone can mislead nobody."""
    for name, mark in marks.items():
        if (file := section.folder / name).is_file() and mark_of(file) != mark:
            problem = f"{shown(file.resolve())} has changed, and this suite still holds its old content"
            fix = "Import again with --force. If you now edit the suite itself, delete `copied_from`."
            raise section[name].error(problem, fix)
