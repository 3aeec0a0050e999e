"""The project files that a Python file imports, lazily too, and their prompts. Nothing is run."""

import ast
import os
import re
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

_INSTALLED = frozenset({"site-packages", "dist-packages"})
# Not every data file: one that the app writes to would give each run another digest.
_PROMPT = re.compile(r"[\w./ -]+\.(md|j2|jinja2?|prompty?)|(?=.*prompt)[\w./ -]+\.(txt|ya?ml)", re.IGNORECASE)


def project_sources(file: Path, roots: Sequence[Path]) -> set[Path]:
    found: set[Path] = set()
    pending = [file]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            tree = _parsed(path)
            found |= _prompts_named(tree, (path.parent, *roots))
            pending += _imported_by(path, tree, roots)
            if (package := path.parent / "__init__.py").is_file():
                pending.append(package)
    return found


def _prompts_named(tree: ast.AST, folders: Sequence[Path]) -> set[Path]:
    """Those whose paths the code spells out, from one of the `folders`."""
    paths = {_path_in(node) for node in ast.walk(tree)}
    names = [path for path in paths if len(path) < 256 and _PROMPT.fullmatch(path) and path[0] != "/"]
    places = (folder / name for name in names for folder in folders)
    return set(filter(os.path.isfile, places))


def _path_in(node: ast.AST) -> str:
    """The literal end of a path, as `prompts/a.md` in `HERE / "prompts" / "a.md"`."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.BinOp(left, ast.Div(), ast.Constant(str(text))):
            return "/".join(filter(None, (_path_in(left), text)))
    return ""


def is_project_file(path: Path) -> bool:
    in_stdlib = path.is_relative_to(Path(ast.__file__).parent)
    return (
        _INSTALLED.isdisjoint(path.parts)
        and not in_stdlib
        and not path.is_relative_to(Path(__file__).parents[2])
    )


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # it cannot be imported, so it uses nothing
        return ast.Module([], [])


def _imported_by(file: Path, tree: ast.AST, roots: Sequence[Path]) -> Iterator[Path]:
    for level, name in _imports(tree):
        parts = [part for part in name.split(".") if part]
        folder = file.parents[min(level, len(file.parents)) - 1] if level else _home(parts[0], roots)
        if folder:
            yield from _files_along(folder, parts)


def _imports(tree: ast.AST) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from ((0, alias.name) for alias in names)
            case ast.ImportFrom(module, names, level):
                yield from ((level, f"{module or ''}.{alias.name}") for alias in names)
            case ast.Call(
                ast.Name("import_module") | ast.Attribute(_, "import_module"), [ast.Constant(str(name)), *_]
            ):
                if name.strip("."):
                    yield len(name) - len(name.lstrip(".")), name


def _home(name: str, roots: Sequence[Path]) -> Path | None:
    """The folder that holds a top-level module of the project. It may be installed in editable mode."""
    if name in sys.stdlib_module_names:
        return None
    for root in roots:
        if (root / f"{name}.py").is_file() or any((root / name).rglob("*.py")):
            return root
    try:
        spec = find_spec(name)
    except (ImportError, ValueError):
        return None
    place = next(iter(spec.submodule_search_locations or [spec.origin or ""]), None) if spec else None
    return Path(place).resolve().parent if place and is_project_file(Path(place).resolve()) else None


def _files_along(folder: Path, parts: Sequence[str]) -> Iterator[Path]:
    for part in parts:
        yield from (file for file in (folder / f"{part}.py", folder / part / "__init__.py") if file.is_file())
        folder /= part
