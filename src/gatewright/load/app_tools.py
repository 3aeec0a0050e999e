"""`load.tools`: all the tools that the app has, as a list or from its MCP server."""

from dataclasses import replace

from gatewright.core.errors import EvidenceError
from gatewright.core.failure import Failure
from gatewright.suite.section import Section, Settings
from gatewright.targets.apps.endpoint import Headers
from gatewright.targets.apps.program import CommandLine, Variables
from gatewright.targets.base import Host
from gatewright.targets.mcp import McpTarget


class _ServerSettings(Settings):
    mcp: CommandLine
    headers: Headers = {}  # noqa: RUF012
    env: Variables = {}  # noqa: RUF012


class _Server(McpTarget):
    """An `mcp` target that calls no tool."""

    def __init__(self, section: Section, host: Host) -> None:
        section.parse(_ServerSettings)
        super().__init__(replace(section, raw={**section.raw, "tool": "none"}), host)

    async def tool_names(self) -> list[str]:
        try:
            tools = await self._session().tools()
        finally:
            await self.close()
        if isinstance(tools, Failure):
            cause = self.host.environment.redactor().message(tools.message)
            fix = "No load was sent. Check that the MCP server is up, or list the tools here."
            raise EvidenceError(self.section.where, f"the app's tools could not be listed: {cause}", fix)
        return list(tools)


def validate_app_tools(section: Section, host: Host) -> None:
    if isinstance(section.raw, list):
        _listed(section)
    else:
        _Server(section, host)


async def app_tools(section: Section, host: Host) -> list[str]:
    return _listed(section) if isinstance(section.raw, list) else await _Server(section, host).tool_names()


def _listed(section: Section) -> list[str]:
    if not section.raw:
        raise section.error("`tools` is empty", "Name the app's tools, or remove it.")
    for tool in section:
        if not isinstance(tool.raw, str | int | float) or not str(tool.raw).strip():
            raise tool.error(f"{tool.raw!r} is not a tool's name", "Write a list of names.")
    return list(dict.fromkeys(str(tool.as_typed().value()).strip() for tool in section))
