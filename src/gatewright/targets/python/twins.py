"""Notices when two versions of an app run one version's module, as `sys.path` tricks can make them do."""

import re
import sys
from itertools import permutations
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.files.text import shown


def require_apart(roots: set[Path]) -> None:
    """`roots` are the folders of the versions. Otherwise a version would be compared with itself."""
    if len(roots) < 2:
        return
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    loaded = {Path(file).resolve() for file in files if isinstance(file, str) and "site-packages" not in file}
    owned: dict[Path, set[Path]] = {root: set() for root in roots}
    for file in loaded:
        if owners := [root for root in roots if file.is_relative_to(root)]:
            root = max(owners, key=lambda each: len(each.parts))
            owned[root].add(file.relative_to(root))
    for one, other in permutations(sorted(roots), 2):
        for name in sorted(owned[one] - owned[other]):
            if _differs(one / name, other / name) and _mentioned(name, [other / own for own in owned[other]]):
                problem = (
                    f"both versions got {shown(one / name)}, and {shown(other / name)} was never imported"
                )
                fix = "Import it without sys.path or importlib, as in `from src import bot`."
                raise InputError(shown(other), problem, fix)


def _differs(one: Path, other: Path) -> bool:
    return other.is_file() and one.read_bytes() != other.read_bytes()


def _mentioned(module: Path, sources: list[Path]) -> bool:
    name = module.parent.name if module.stem == "__init__" else module.stem
    importing = re.compile(rf"^.*import.*\b{re.escape(name)}\b|^\s*from.*\b{re.escape(name)}\b", re.MULTILINE)
    return any(importing.search(source.read_text("utf-8", "replace")) for source in sources)
