"""Users' JavaScript and Python, inline or in a file, called with promptfoo's signatures."""

import json
import math
import re
import textwrap
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache
from typing import Any

from gatewright.app.scope import Scope
from gatewright.core.digest import digest
from gatewright.files.text import shown
from gatewright.promptfoo.node import NODE, Broken, Threw, find_node
from gatewright.suite.manifest import file_digests
from gatewright.suite.section import Section
from gatewright.targets import Host
from gatewright.targets.answers import as_json_data
from gatewright.targets.apps.javascript import javascript_sources
from gatewright.targets.python.executor import Raised
from gatewright.targets.python.function import UserFunction, describe
from gatewright.targets.python.scopes import context_in

FILE = "file://"
_SCRIPT = re.compile(r"file://(.+\.(?:py|[cm]?js))(?::([\w.]+))?")
_BUSY_SECONDS = 5


def script_in(value: Any) -> tuple[str, str | None] | None:
    """The path and the function of `file://checks.py:tone`."""
    found = _SCRIPT.fullmatch(value) if isinstance(value, str) else None
    return (found[1], found[2]) if found else None


class Script:
    """Nothing is run until it is called, but for importing a Python file when the suite is to be run.

    `default` is the function of a Python file that names none. With `construct`, a JavaScript file holds a
    provider's class. Only the app's own code is `patient`: it may keep Node busy up to the suite's timeout.
    """

    def __init__(
        self,
        source: str,
        section: Section,
        host: Host,
        parameters: tuple[str, ...],
        default: str = "",
        *,
        construct: dict[str, Any] | None = None,
        patient: bool = False,
    ) -> None:
        self._host, self._python = host, None
        self._busy_seconds = None if patient else min(_BUSY_SECONDS, (host.timeout or math.inf) / 4)
        self._script: dict[str, Any]
        self.contents: dict[str, str] = {}
        if not (named := script_in(source)):
            self._script = {"code": source, "parameters": parameters, "folder": str(section.folder.resolve())}
        elif named[0].endswith(".py"):
            place = replace(section, raw=f"{named[0]}:{named[1] or default}")
            load = not host.environment.offline
            self._python = context_in(Scope()).run(UserFunction, place, parameters, load=load)
            self.contents = self._python.contents()
            return
        else:
            if not (file := replace(section, raw=named[0]).path().resolve()).is_file():
                raise section.error(f"there is no file {shown(file)}", "Paths are relative to the suite.")
            self.contents = file_digests(javascript_sources(file), section.folder)
            self._script = {"file": str(file), "name": named[1], "construct": construct}
            self._script["version"] = digest(self.contents)
        if not host.environment.offline:
            find_node(section.where)

    async def __call__(self, *values: Any) -> Any:
        if self._python:
            return await call_python(self._host, self._python.call, *values)
        return await NODE.call(self._script, list(values), self._busy_seconds)


async def call_python(host: Host, function: Callable[..., Any], *values: Any) -> Any:
    result = await host.executor.call(function, *deepcopy(values))
    if isinstance(result, Raised):
        raise Threw(describe(result.error)) from result.error
    try:
        return as_json_data(result)
    except TypeError as error:
        raise Threw(str(error)) from None


@lru_cache(maxsize=256)
def inline_python(code: str) -> Callable[..., Any]:
    """One line is an expression, and more are the body of a function."""
    body = code if "\n" in code else f"return {code}"
    names: dict[str, Any] = {"json": json}
    try:
        exec(f"def check(output, context):\n{textwrap.indent(body, '    ')}", names)
    except SyntaxError as error:
        raise Broken(f"the Python is not valid: {error.msg}") from None
    return names["check"]  # type: ignore[no-any-return]


def transforms(sources: Iterable[str], section: Section, host: Host) -> list[Script]:
    return [Script(source, section, host, ("output", "context"), "get_transform") for source in sources]


async def transformed(output: Any, steps: list[Script], context: dict[str, Any]) -> Any:
    for step in steps:
        if (output := await step(output, context)) is None:
            raise Threw("the transform returned nothing")
    return output
