"""An MCP server on the official package: over stdio, or over HTTP on the port that it is given."""

import asyncio
import os
import sys
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop")


@server.tool()
async def echo(text: str, times: int = 1) -> str:
    if text == "fail":
        raise ToolError("out of stock")
    if text == "crash":
        print(f"lost the database at {os.environ.get('DB_PASSWORD')}", file=sys.stderr, flush=True)
        os._exit(1)
    if text == "hang":
        await asyncio.sleep(600)
    return text * times


@server.tool()
def add(a: int, b: int) -> dict[str, int]:
    return {"result": a + b}


@server.tool()
def whoami(text: str, context: Context) -> dict[str, str | int | None]:
    Path("pid").write_text(str(os.getpid()))
    headers = getattr(context.request_context.request, "headers", {})
    marked = headers.get("x-gatewright-eval") or os.environ.get("GATEWRIGHT_EVAL")
    return {"pid": os.getpid(), "eval": marked, "user": headers.get("x-user") or os.environ.get("SHOP_USER")}


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
