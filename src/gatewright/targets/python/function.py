"""A user's function, named as `file.py:function` in a suite or passed in Python."""

import inspect
import re
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

from gatewright.core.digest import digest
from gatewright.core.errors import InputError, did_you_mean
from gatewright.files.text import shown
from gatewright.suite.manifest import file_digests, function_name
from gatewright.suite.section import Section
from gatewright.targets.python.importer import import_file, import_roots
from gatewright.targets.python.sources import is_project_file, project_sources


class UserFunction:
    """`parameters` names what it will be called with. With `load` false its file is read but not run."""

    def __init__(self, section: Section, parameters: tuple[str, ...], *, load: bool = True) -> None:
        self._section = section
        self.call: Callable[..., Any]
        self.signature = inspect.Signature()
        if callable(section.raw):
            self.call, self.label, self.name = section.raw, *[function_name(section.raw)] * 2
            self._file = _defining_file(section.raw)
        else:
            self.label = str(section.value())
            self._file, self.name = self._locate()
            if not load:
                self._require_mention(self._file)
                return
            self.call = self._import(self._file)
        self._check_signature(parameters)

    @property
    def root(self) -> Path | None:
        """The folder that its imports were resolved from, if that was done here."""
        named = self._file and not callable(self._section.raw)
        return import_roots(self._file, self._section.folder)[0] if self._file and named else None

    def contents(self) -> dict[str, str]:
        folder = self._section.folder
        files = project_sources(self._file, import_roots(self._file, folder)) if self._file else set()
        in_memory = {"function": digest(_fingerprint(self.call))} if callable(self._section.raw) else {}
        return file_digests(files, folder) | in_memory

    def _locate(self) -> tuple[Path, str]:
        path, _, name = self.label.rpartition(":")
        if not (path.endswith(".py") and name):
            fix = f"Name the file, as in {self._file_of_module(path)}:{name if path else 'answer'}."
            raise self._section.error(f"{self.label!r} does not name a function", fix)
        file = (self._section.folder / path).resolve()
        if not file.is_file():
            raise self._section.error(f"there is no file {shown(file)}", "Paths are relative to the suite.")
        return file, name

    def _file_of_module(self, module: str) -> str:
        """For those who write `package.module:function`, as other tools take it."""
        file = f"{module.replace('.', '/')}.py"
        places = (file, f"src/{file}") if module else ()
        return next((place for place in places if (self._section.folder / place).is_file()), "app.py")

    def _require_mention(self, file: Path) -> None:
        """Without running the file, a misspelt name can still be noticed."""
        words = set(re.findall(r"import \*|\w+", file.read_text("utf-8", "replace")))
        if words.isdisjoint({self.name.partition(".")[0], "import *"}):
            raise self._section.error(f"{shown(file)} has no {self.name!r}", "Check the function's name.")

    def _import(self, file: Path) -> Callable[..., Any]:
        try:
            found: Any = import_file(file, import_roots(file, self._section.folder))
        except (Exception, SystemExit) as error:
            problem = f"importing {shown(file)} failed: {describe(error)}"
            raise self._section.error(
                problem, "Make it importable in the environment that runs Gatewright."
            ) from None
        for name in self.name.split("."):
            if not hasattr(found, name):
                public = [key for key, value in inspect.getmembers_static(found, callable) if key[0] != "_"]
                raise self._section.error(f"{shown(file)} has no {self.name!r}", did_you_mean(name, public))
            found = getattr(found, name)
        if not callable(found):
            raise self._section.error(f"{self.label} cannot be called", "Name a function.")
        return found  # type: ignore[no-any-return]

    def _check_signature(self, parameters: tuple[str, ...]) -> None:
        try:
            self.signature = inspect.signature(self.call)
        except (TypeError, ValueError):  # some built-in callables do not say
            return
        try:
            self.signature.bind(*parameters)
        except TypeError as error:
            problem = f"{self.label} cannot be called as {self.name}({', '.join(parameters)}): {error}"
            raise InputError(self._section.where, problem, "Take exactly these arguments.") from None


def describe(error: BaseException) -> str:
    """An exception in one line, with the place in the user's code where it was raised."""
    text = traceback.format_exception_only(error)[-1].strip()
    if isinstance(error, SyntaxError):
        return f"{text} ({Path(error.filename or '').name}:{error.lineno})"
    places = [
        (Path(frame.f_code.co_filename), line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    own = [
        f" ({path.name}:{line})" for path, line in places if path.suffix == ".py" and is_project_file(path)
    ]
    return text + (own[-1] if own else "")


def _defining_file(function: Any) -> Path | None:
    function = inspect.unwrap(getattr(function, "func", function))
    with suppress(TypeError, OSError):
        file = Path(inspect.getfile(function if inspect.isroutine(function) else type(function))).resolve()
        return file if file.is_file() and is_project_file(file) else None
    return None


def _fingerprint(value: Any, depth: int = 0) -> Any:
    """Tells apart functions that share a file, or have none: by code, and by the plain values they hold."""
    if value is None or isinstance(value, str | int | float | bytes):
        return repr(value)
    return [_fingerprint(part, depth + 1) for part in _parts(value)] if depth < 6 else None


def _parts(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | dict):
        return list(value.items() if isinstance(value, dict) else value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if inspect.isfunction(value):
        held = inspect.getclosurevars(value)
        settings = {name: item for name, item in (held.globals | held.nonlocals).items() if _is_setting(item)}  # type: ignore[operator]
        return [value.__code__, value.__defaults__, sorted(settings.items())]
    attributes = getattr(value, "__dict__", {}).items()
    return [function_name(value), [(name, item) for name, item in attributes if _is_setting(item)]]


def _is_setting(value: Any) -> bool:
    """Mutable containers are left out: they are more often a cache or a log than a setting."""
    return isinstance(value, str | int | float | tuple | partial) or inspect.isfunction(value)
