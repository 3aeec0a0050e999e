"""`gatewright.lock`: what a team has settled and committed, such as frozen datasets and trusted judges."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from gatewright.core.errors import InputError
from gatewright.files.json_data import JsonText
from gatewright.files.text import read_text, shown
from gatewright.files.writing import replace_text

LOCK_NAME = "gatewright.lock"
FORMAT = 1

_RESTORE = "Restore the file from version control."
_MERGE_MARKER = re.compile(r"^(<{7}|={7}|>{7})", re.MULTILINE)


@dataclass(frozen=True)
class Lock:
    """Sections of entries. A file that does not exist has none; one that cannot be read is an error."""

    path: Path

    @classmethod
    def beside(cls, folder: Path) -> Self:
        return cls(folder / LOCK_NAME)

    def get(self, section: str, key: str) -> dict[str, Any] | None:
        return self._sections().get(section, {}).get(key)

    def put(self, section: str, key: str, entry: dict[str, Any]) -> None:
        sections = self._sections()
        sections.setdefault(section, {})[key] = entry
        text = json.dumps({"format": FORMAT, **sections}, indent=2, sort_keys=True, ensure_ascii=False)
        replace_text(self.path, text + "\n")

    def damaged(self, cause: str) -> InputError:
        return InputError(shown(self.path), f"the lock file is damaged: {cause}", _RESTORE)

    def _sections(self) -> dict[str, dict[str, dict[str, Any]]]:
        if not self.path.exists() and not self.path.is_symlink():
            return {}
        sections = self._parsed(read_text(self.path))
        if not isinstance(sections, dict) or type(version := sections.pop("format", None)) is not int:
            raise self.damaged("it does not say which format it has")
        if version > FORMAT:
            problem = f"the lock file has format {version}, and this Gatewright reads format {FORMAT}"
            raise InputError(shown(self.path), problem, "Upgrade Gatewright.")
        for name, entries in sections.items():
            if not isinstance(entries, dict) or not all(isinstance(each, dict) for each in entries.values()):
                raise self.damaged(f"the section {name!r} is not a mapping of entries")
        return sections

    def _parsed(self, text: str) -> Any:
        if marker := _MERGE_MARKER.search(text):
            line = text.count("\n", 0, marker.start()) + 1
            fix = "Resolve it, keeping the entries of both sides."
            raise InputError(f"{shown(self.path)}:{line}", "the lock file has a merge conflict", fix)
        reader = JsonText(text, shown(self.path))
        try:
            value = reader.value()
            if not reader.finished:
                raise reader.error("text follows its end")
        except InputError as error:
            raise InputError(error.where, f"the lock file is damaged: {error.problem}", _RESTORE) from None
        return value
