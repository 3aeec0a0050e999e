"""A command line from a suite: what to run, where, with which variables, and the files that it names."""

import os
import re
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gatewright.core.redaction import names_a_secret
from gatewright.core.text import as_text
from gatewright.suite.environment import Environment
from gatewright.suite.manifest import file_digests
from gatewright.suite.section import Section
from gatewright.targets.apps.javascript import is_javascript, javascript_sources, with_scripts
from gatewright.targets.python.importer import import_roots
from gatewright.targets.python.sources import project_sources

SHELL = "/bin/sh"
CommandLine = str | list[str]
Variables = dict[str, str | bool]

_ONE_VARIABLE = re.compile(r"\$\{[^}]*\}\s*")
_QUOTING_STRETCH = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?:\$\{[^}]*\}|\\.|[^'"\\])+""", re.DOTALL)
_ESCAPES: dict[str, Callable[[str], str]] = {
    "'": lambda value: value.replace("'", r"'\''"),
    '"': lambda value: re.sub(r'[$`"\\]', r"\\\g<0>", value),
}
_TEMPLATE = re.compile(r"\{\{\s*(?:input|expected|metadata)\b")
_ASSIGNMENT = re.compile(r"\w+=")
_LEFT_TO_THE_SHELL = re.compile(r"[$`~*(<>;&|]")
# An app writes to these as it runs, which does not make it another version.
_STATE_SUFFIXES = frozenset({".log", ".pid", ".db", ".sqlite", ".sqlite3"})


class Program:
    """Text goes to the shell. A list is the program and its arguments, and meets no shell."""

    def __init__(self, line: Section, variables: Section, environment: Environment) -> None:
        line = self.line = line.as_typed()
        self.folder = line.folder
        self.environment = environment
        if isinstance(line.raw, list):
            self.label = shlex.join(map(str, line.raw))
            self.argv = self._words = [str(word) for word in line.value()]
        else:
            self.label = str(line.raw).strip()
            self.argv = [SHELL, "-c", _script(line)]
            self._words = self._split(self.argv[-1])
        if not any(self._words):
            raise line.error("the command is empty", "Name the program to run.")
        if _TEMPLATE.search(self.label):
            raise line.error("a command line is not a template", "A case never enters the command line.")
        own = {name: as_text(variables[name].as_typed().value()) for name in variables.raw or ()}
        for name in filter(names_a_secret, own):
            environment.conceal(own[name])
        self.variables = {**os.environ, **own, "GATEWRIGHT_EVAL": "1"}
        if not environment.offline:
            self._require_program()

    def contents(self) -> dict[str, str]:
        """Digests of the files that the command line names, but does not write, and their imports."""
        words = with_scripts(self._words, self.folder)
        pairs = zip(["", *words], words, strict=False)
        names = {word.rpartition("=")[2] for before, word in pairs if not before.endswith(">")}
        # For `python -m app` and `uvicorn app:api`.
        modules = {name.partition(":")[0].replace(".", "/") for name in names}
        names |= {module + ending for module in modules for ending in (".py", "/__main__.py")}
        files = {(self.folder / name).resolve() for name in names if self._is_source(name)}
        for file in [file for file in files if file.suffix == ".py"]:
            files |= project_sources(file, import_roots(file, self.folder))
        for file in list(filter(is_javascript, files)):
            files |= javascript_sources(file)
        return file_digests(files, self.folder)

    def _is_source(self, name: str) -> bool:
        path = self.folder / name
        # Not `Path.is_file`, which raises on a word that is too long for a name.
        if not os.path.isfile(path) or path.suffix in _STATE_SUFFIXES:  # noqa: PTH113
            return False
        beside = name.startswith("..") and not path.is_symlink()
        return beside or path.resolve().is_relative_to(self.folder.resolve())

    def _split(self, script: str) -> list[str]:
        words = shlex.shlex(script, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        try:
            return list(words)
        except ValueError as error:
            problem = f"the command cannot be read: {str(error).lower()}"
            raise self.line.error(problem, "Balance its quotes, or write it as a list.") from None

    def _require_program(self) -> None:
        if os.name != "posix":
            raise self.line.error("running a program needs Linux or macOS", "On Windows, use WSL.")
        name = next((word for word in self._words if not _ASSIGNMENT.match(word)), "")
        sets_path = any(word.startswith("PATH=") for word in self._words)
        if isinstance(self.line.raw, str) and (sets_path or _LEFT_TO_THE_SHELL.search(name)):
            return
        if "/" not in name and self._shell_knows(name):
            return
        path = Path(self.folder, name)
        if not path.is_file():
            fix = "Install it, or give its path from the suite's folder."
            raise self.line.error(f"the program {name!r} was not found", fix)
        if "/" not in name or not os.access(path, os.X_OK):
            fix = "Put its interpreter first, or make it executable and write it as a path: ./name."
            raise self.line.error(f"{name!r} cannot be run as it is", fix)

    def _shell_knows(self, name: str) -> bool:
        ask = [SHELL, "-c", 'command -v -- "$0"', name]
        return subprocess.run(ask, cwd=self.folder, env=self.variables, capture_output=True).returncode == 0


def _script(line: Section) -> str:
    """A variable's value is quoted to suit its place, unless it is the whole command."""
    text = str(line.raw)
    if _ONE_VARIABLE.fullmatch(text):
        return str(line.value())

    def filled(stretch: re.Match[str]) -> str:
        return str(replace(line, raw=stretch[0]).value(quote=_ESCAPES.get(stretch[0][0], shlex.quote)))

    return _QUOTING_STRETCH.sub(filled, text)
