"""Imports users' files so that two versions of an app, with modules of the same names, stay apart."""

import builtins
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module, invalidate_caches
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from gatewright.core.digest import digest


def import_roots(file: Path, suite_folder: Path) -> list[Path]:
    """Where the file's imports are looked for: around its package, then beside the suite."""
    root = file.parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    return list(dict.fromkeys([root, suite_folder.resolve()]))


def import_file(file: Path, roots: Sequence[Path]) -> ModuleType:
    """Import as Python would, unless a name in the file's folder already means something else."""
    invalidate_caches()
    name = ".".join(file.relative_to(roots[0]).with_suffix("").parts).removesuffix(".__init__")
    shadowed = any(_means_something_else(each, roots[0]) for each in _module_names(roots[0]))
    sys.path.extend(str(root) for root in roots if str(root) not in sys.path)
    return import_module(f"{_PrivatePackage.of(roots[0])}.{name}" if shadowed else name)


def _module_names(root: Path) -> set[str]:
    modules = {path.stem for path in root.glob("*.py")}
    packages = {path.name for path in root.iterdir() if path.is_dir() and any(path.glob("*.py"))}
    return {name for name in modules | packages if "." not in name and not name.startswith("__")}


def _means_something_else(name: str, root: Path) -> bool:
    try:
        spec = find_spec(name)
    except ValueError:  # imported already, and made by hand
        return True
    if spec is None:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return Path(next(iter(places))).resolve().parent != root


class _PrivatePackage(MetaPathFinder):
    """A folder under a name of its own. Its modules' imports of each other are turned towards that name.

    That is done by giving them their own `__import__`, so it also holds for an import inside a function.
    """

    def __init__(self, name: str, root: Path) -> None:
        self._name = name
        self._own_names = {
            each for each in _module_names(root) if _is_regular(root, each) or _is_namespace(each)
        }
        self._builtins = {**vars(builtins), "__import__": self._import}

    @classmethod
    def of(cls, root: Path) -> str:
        name = f"_gatewright_{digest(str(root))[:8]}"
        if name not in sys.modules:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = [str(root)]
            sys.modules[name] = module_from_spec(spec)
            sys.meta_path.insert(0, cls(name, root))
        return name

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self._name}.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self._builtins)
        return spec

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self._own_names:
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = builtins.__import__(f"{self._name}.{name}", globals, locals, fromlist or ())
        return module if fromlist else sys.modules[f"{self._name}.{top}"]


def _is_regular(root: Path, name: str) -> bool:
    is_module = (root / f"{name}.py").exists() or (root / name / "__init__.py").exists()
    return is_module and name not in sys.stdlib_module_names


def _is_namespace(name: str) -> bool:
    """A folder without `__init__.py` gives way to an installed package of its name."""
    spec = find_spec(name) if name not in sys.modules else sys.modules[name].__spec__
    return spec is None or spec.origin is None


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, own_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = own_builtins

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)
