"""`command: ...`: a program that reads the input on stdin and prints the answer."""

import asyncio
import errno

from pydantic import Field

from gatewright.core.answer import Answer
from gatewright.core.failure import Category, Failure
from gatewright.core.text import as_text, well_formed
from gatewright.suite.section import Section
from gatewright.targets.answers import too_large
from gatewright.targets.apps.log import Log
from gatewright.targets.apps.process import Process, running
from gatewright.targets.apps.program import CommandLine, Program, Variables
from gatewright.targets.base import Host, Request, Target, TargetSettings

_EX_TEMPFAIL = 75
_MACHINE_IS_FULL = frozenset({errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM})
# How long a process that the program left behind may go on printing.
_DRAIN_SECONDS = 0.5


class CommandSettings(TargetSettings):
    command: CommandLine = Field(description="A line for the shell, or a program and its arguments.")
    env: Variables = Field({}, description="Variables to add to the program's environment.")


class CommandTarget(Target):
    settings_type = CommandSettings
    provider = "command"
    barrier = "cooperative"
    reports_tools = False

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        self.settings = section.parse(CommandSettings)
        self._program = Program(section["command"], section["env"], host.environment)
        self.label = self._program.label

    def contents(self) -> dict[str, str]:
        return self._program.contents()

    async def attempt(self, request: Request) -> Answer | Failure:
        try:
            with Log(self.host.environment) as log:
                async with running(
                    self._program, traceparent=request.traceparent, stderr=log.writer
                ) as process:
                    process.send(well_formed(as_text(request.input)).encode())
                    await asyncio.wait([process.exited])
                    await asyncio.wait([process.stdout_closed], timeout=_DRAIN_SECONDS)
        except OSError as error:
            category = Category.UNAVAILABLE if error.errno in _MACHINE_IS_FULL else Category.APP_ERROR
            return Failure(category, f"the program could not be started: {error}", billable=False)
        return _result(process, log)


def _result(process: Process, log: Log) -> Answer | Failure:
    if process.overflowed:
        return too_large()
    printed = process.stdout.decode("utf-8-sig", "replace")
    answer = Answer(printed.removesuffix("\r\n" if printed.endswith("\r\n") else "\n"))
    if (status := process.exited.result()) == 0:
        return answer
    message = log.after(f"the program {process.ending}")
    if status == _EX_TEMPFAIL:
        return Failure(Category.UNAVAILABLE, message, billable=False)
    return Failure(Category.APP_ERROR, message, answer if printed else None)
