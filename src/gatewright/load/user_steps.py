"""`setup` and `teardown`: a function or a command, called once for each test user. Both really act."""

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from functools import cached_property
from inspect import Parameter, signature
from typing import Any

from gatewright.app.scope import EVAL_VARIABLE, entered
from gatewright.suite.section import Section
from gatewright.targets.apps.log import Log
from gatewright.targets.apps.process import running
from gatewright.targets.apps.program import Program
from gatewright.targets.base import Host
from gatewright.targets.python.executor import Raised
from gatewright.targets.python.function import UserFunction, describe

User = dict[str, Any]

_FUNCTION = re.compile(r"(.+\.py):[\w.]*")
_VARIABLE_PREFIX = "GATEWRIGHT_USER_"
_DRAIN_SECONDS = 0.5


class StepFailed(Exception):
    """Its text is the cause, not yet redacted."""


class Step(ABC):
    """`fields` are what is known of a user: before `setup`, only its `index` and `name`."""

    def __init__(self, section: Section, host: Host) -> None:
        self.section, self.host = section, host
        self.is_setup = section.keys[-1] == "setup"

    @abstractmethod
    async def call(self, fields: User) -> Any:
        """What it returned or printed. Raises `StepFailed`."""

    @property
    @abstractmethod
    def is_told_the_name(self) -> bool: ...

    @abstractmethod
    def files(self) -> Iterable[str]: ...

    @cached_property
    def words(self) -> set[str]:
        """Those of its line in the suite and of its code, among which are the variables that it reads."""
        code = [(self.section.folder / file).read_text("utf-8", "replace") for file in self.files()]
        return set(re.findall(r"\w+", " ".join([str(self.section.raw), *code])))


def step_of(section: Section, host: Host) -> Step:
    named = isinstance(section.raw, str) and _FUNCTION.fullmatch(section.value())
    if named and (" " not in named[1] or (section.folder / named[1]).is_file()):
        return _FunctionStep(section, host)
    return _CommandStep(section, host)


class _AnySignature(UserFunction):
    def _check_signature(self, parameters: tuple[str, ...]) -> None:
        with suppress(TypeError, ValueError):
            self.signature = signature(self.call)


class _FunctionStep(Step):
    """A parameter that is named like a field gets it. The first may have any other name."""

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self._function = _AnySignature(section, (), load=not host.environment.offline)
        self._parameters = self._function.signature.parameters
        if self.is_setup:
            self._check_setup()

    @property
    def is_told_the_name(self) -> bool:
        return "name" in self._parameters

    def files(self) -> Iterable[str]:
        return self._function.contents()

    async def call(self, fields: User) -> Any:
        result = await self.host.executor.call(self._act, fields)
        if isinstance(result, Raised):
            raise StepFailed(describe(result.error))
        return result

    def _act(self, fields: User) -> Any:
        # The executor gave this call a context of its own, in which marked effects would be blocked.
        entered.set(None)
        bound = self._function.signature.bind_partial()
        bound.arguments.update(self._arguments(fields))
        return self._function.call(*bound.args, **bound.kwargs)

    def _arguments(self, fields: User) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for place, (name, parameter) in enumerate(self._parameters.items()):
            if parameter.kind is Parameter.VAR_KEYWORD:
                given[name] = {key: value for key, value in fields.items() if key not in given}
            elif name in fields and name != "user":
                given[name] = fields[name]
            elif place == 0 and (parameter.default is Parameter.empty or name == "user"):
                whole = fields["index"] if self.is_setup else dict(fields)
                given[name] = (whole,) if parameter.kind is Parameter.VAR_POSITIONAL else whole
        return given

    def _check_setup(self) -> None:
        given = self._arguments({"index": 0, "name": ""})
        for name, parameter in self._parameters.items():
            required = parameter.default is Parameter.empty and parameter.kind is not Parameter.VAR_POSITIONAL
            if required and (name not in given or name == "count"):
                fix = "It makes one user a call. Take `index`, `name`, both or nothing."
                raise self.section.error(f"{self._function.label} needs the argument {name!r}", fix)


class _CommandStep(Step):
    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self._program = Program(section, Section.of({}, section.where, section.folder), host.environment)
        del self._program.variables[EVAL_VARIABLE]

    @property
    def is_told_the_name(self) -> bool:
        return True

    def files(self) -> Iterable[str]:
        return self._program.contents()

    async def call(self, fields: User) -> Any:
        program = copy(self._program)
        program.variables = program.variables | _variables(fields)
        try:
            with Log(self.host.environment) as log:
                async with running(program, stderr=log.writer) as process:
                    process.send(json.dumps(fields, default=str).encode() + b"\n")
                    await asyncio.wait([process.exited])
                    await asyncio.wait([process.stdout_closed], timeout=_DRAIN_SECONDS)
        except (OSError, ValueError) as error:
            raise StepFailed(f"the program could not be started: {error}") from None
        if process.exited.result():
            raise StepFailed(log.after(f"the program {process.ending}"))
        return _printed_json(process.stdout.decode("utf-8-sig", "replace").strip())


def variable_of(field: str) -> str:
    return _VARIABLE_PREFIX + re.sub(r"\W", "_", field).upper()


def _variables(fields: User) -> dict[str, str]:
    return {variable_of(name): str(value) for name, value in fields.items() if isinstance(value, str | int)}


def _printed_json(printed: str) -> Any:
    """All of it, or its last line: programs such as npm print lines of their own first."""
    for text in (printed, printed.rpartition("\n")[2]):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return None
