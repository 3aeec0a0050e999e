"""`mcp: URL or command`: one tool of an MCP server."""

import asyncio
import re
from typing import TYPE_CHECKING, Any

from pydantic import Field

from gatewright.core.answer import Answer
from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.extras import require_extra
from gatewright.core.failure import EXTERNAL, Category, Failure
from gatewright.core.text import map_text, well_formed
from gatewright.suite.section import Section
from gatewright.suite.templating.template import Template
from gatewright.targets.apps.endpoint import Endpoint, Headers
from gatewright.targets.apps.program import CommandLine, Program, Variables
from gatewright.targets.base import Host, Request, Target, TargetSettings

if TYPE_CHECKING:
    from mcp import Tool

    from gatewright.targets.apps.mcp_session import Session


class McpSettings(TargetSettings):
    mcp: CommandLine = Field(description="The server's URL, or the command that runs it over stdio.")
    tool: str = Field(min_length=1, description="The tool to call.")
    arguments: dict[str, Any] | None = Field(None, description="Values are templates. Default: the input.")
    headers: Headers = Field({}, description="For a server at a URL.")
    env: Variables = Field({}, description="Variables to add to the environment of a command.")


class McpTarget(Target):
    settings_type = McpSettings
    provider = "mcp"
    barrier = "cooperative"

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__(section, host)
        settings = self.settings = section.parse(McpSettings)
        if not host.environment.offline:
            require_extra("mcp", "mcp", section["mcp"].where)
        server = self._server = self._read_server()
        self.label = (
            f"{settings.tool} of {server.label if isinstance(server, Program) else section['mcp'].raw}"
        )
        self._template = None if settings.arguments is None else Template.at(section["arguments"], ("input",))
        self._has_bare_input = False
        self._sessions: list[Session] = []

    def contents(self) -> dict[str, str]:
        return self._server.contents() if isinstance(self._server, Program) else {}

    def validate(self, input: Any) -> None:
        if self._template:
            self._template.render({"input": input})
        elif not isinstance(input, dict):
            self._has_bare_input = True

    async def open(self) -> None:
        """A server that is down is left for the attempts to report, as missing evidence."""
        try:
            tools = await self._session().tools()
            if not isinstance(tools, Failure):
                self._check_call(self._tool_among(tools))
            elif tools.category not in EXTERNAL:
                fix = "Check that this is an MCP server, over stdio or streamable HTTP."
                raise self.section["mcp"].error(f"no session could be opened: {tools.message}", fix)
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        sessions, self._sessions = self._sessions, []
        await asyncio.gather(*(session.close() for session in sessions))

    async def attempt(self, request: Request) -> Answer | Failure:
        session = self._session()
        if isinstance(tools := await session.tools(), Failure):
            return tools
        try:
            arguments = self._arguments(self._tool_among(tools), request.input)
        except InputError as error:
            return Failure(Category.APP_ERROR, error.problem, billable=False)
        return await session.call(self.settings.tool, map_text(arguments, well_formed), request.traceparent)

    def _read_server(self) -> Endpoint | Program:
        section, environment, settings = self.section, self.host.environment, self.settings
        text = settings.mcp.strip() if isinstance(settings.mcp, str) else ""
        unknown = environment.offline and text.startswith("${")
        if not (re.match(r"\w+://", text) or (unknown and settings.headers)):
            if settings.headers:
                raise section["headers"].error(
                    "`headers` are for a server at a URL", "Use `env` for a command."
                )
            return Program(section["mcp"], section["env"], environment)
        if settings.env:
            raise section["env"].error("`env` is for a command", "Use `headers` for a server at a URL.")
        endpoint = Endpoint(section["mcp"], section["headers"], environment)
        if endpoint.uses_input:
            fix = "One session serves all cases. Send the input in `arguments`."
            raise section["headers"].error("an MCP server's headers cannot use `input`", fix)
        return endpoint

    def _session(self) -> "Session":
        """The same one throughout, unless its server dies or forgets it."""
        from gatewright.targets.apps.mcp_session import Session

        if not self._sessions or self._sessions[-1].over:
            self._sessions = [
                *(each for each in self._sessions if not each.task.done()),
                Session(self._server),
            ]
        return self._sessions[-1]

    def _tool_among(self, tools: dict[str, "Tool"]) -> "Tool":
        if (name := self.settings.tool) not in tools:
            raise self.section["tool"].error(f"the server has no tool {name!r}", did_you_mean(name, tools))
        return tools[name]

    def _check_call(self, tool: "Tool") -> None:
        if self._has_bare_input:
            self._only_parameter(tool)
        if (given := self.settings.arguments) is None:
            return
        schema, section = tool.input_schema, self.section["arguments"]
        # A server would ignore a misspelt optional argument.
        if (known := schema.get("properties")) and not schema.get("additionalProperties"):
            for name in sorted(given.keys() - known.keys()):
                raise section[name].error(f"{tool.name} has no parameter {name!r}", did_you_mean(name, known))
        for name in sorted(set(schema.get("required", ())) - given.keys()):
            raise section.error(f"{tool.name} needs the argument {name!r}", "Add it here.")

    def _arguments(self, tool: "Tool", input: Any) -> Any:
        if self._template:
            return self._template.render({"input": input})
        return input if isinstance(input, dict) else {self._only_parameter(tool): input}

    def _only_parameter(self, tool: "Tool") -> str:
        names: list[str] = list(tool.input_schema.get("required") or tool.input_schema.get("properties", ()))
        if len(names) != 1:
            problem = f"an input is one value, and {tool.name} takes {', '.join(names) or 'no arguments'}"
            raise self.section["tool"].error(problem, "Give `arguments`, or make each input a mapping.")
        return names[0]
