"""Turns a Python process's imports from the working tree to a snapshot of it, however they are found.

This file is also the `sitecustomize` of the baseline's programs. So it imports only the standard library, and
suits any Python that they may use.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

WORKING_TREE, SNAPSHOT = "GATEWRIGHT_WORKING_TREE", "GATEWRIGHT_SNAPSHOT"
_INSTALLED = frozenset({"site-packages", "dist-packages", "node_modules"})


class Redirect:
    def __init__(self, working_tree: Path, snapshot: Path) -> None:
        self._working_tree, self._snapshot = working_tree, snapshot
        self._stay = {snapshot, Path(os.__file__).resolve().parent}

    def moved(self, path: str | Path) -> Path | None:
        """Where a file of the working tree is in the snapshot. None for others, and installed ones."""
        real = Path(path).resolve()
        above = {real, *real.parents}
        if self._working_tree not in above or above & self._stay:
            return None
        inside = real.relative_to(self._working_tree)
        return self._snapshot / inside if _INSTALLED.isdisjoint(inside.parts) else None

    def install(self) -> None:
        # setuptools' strict editable installs are untracked trees of links, which `find_spec` follows.
        sys.path[:] = [each if "__editable__" in each else str(self.moved(each) or each) for each in sys.path]
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] == "gatewright":
            return None
        finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in finders if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        file = self.moved(spec.origin) if spec and spec.origin and spec.has_location else None
        if file and not file.is_file():
            raise ModuleNotFoundError(f"No module named {name!r} at this commit", name=name)
        return spec_from_file_location(name, file) if file else spec


def _run_the_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec(__name__, [each for each in sys.path if Path(each) != Path(__file__).parent])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize" and SNAPSHOT in os.environ:
    Redirect(Path(os.environ[WORKING_TREE]), Path(os.environ[SNAPSHOT])).install()
    _run_the_hidden_sitecustomize()
