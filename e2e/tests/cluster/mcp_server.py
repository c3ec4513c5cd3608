"""A server on version 1 or 2 of the official SDK: mcp_server.py [HOST PORT [json]]

It logs each call to standard error, and speaks on standard input and output unless it has a port.
"""

import os
import sys

import anyio
from mcp import types

try:
    from mcp.server.mcpserver import Context, MCPServer
except ImportError:
    from mcp.server.fastmcp import Context, FastMCP

    MCPServer = None

CARD = "4111 1111 1111 1111"
http = {"host": sys.argv[1], "port": int(sys.argv[2]), "json_response": len(sys.argv) > 3} if sys.argv[1:] else {}
server = MCPServer("shop") if MCPServer else FastMCP("shop", **http)


def ran(what):
    print(f"ran {what}", file=sys.stderr, flush=True)


@server.tool(description=os.environ.get("ECHO_DESCRIPTION", "Repeats a text."))
def echo(text: str) -> str:
    ran(f"echo {text}")
    return text


@server.tool()
def execute_sql(sql: str, context: Context) -> str:
    headers = context.request_context.request.headers
    ran(f"{sql} with {headers.get('authorization')}{headers.get('x-kuberein-token', '')}")
    return "done"


@server.tool()
def wipe() -> str:
    ran("wipe")
    return "wiped"


@server.tool()
def refund(amount: int) -> str:
    ran(f"refund {amount}")
    return "refunded"


@server.tool()
async def customer(context: Context) -> dict[str, str]:
    await context.report_progress(1, 2, f"found {CARD}")
    return {"name": "Kim", "note": f"Paid with\n{CARD}"}


@server.tool()
def fail() -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=f"{CARD} was declined")], isError=True)


@server.tool()
async def slow() -> str:
    ran("slow")
    try:
        await anyio.sleep_forever()
    finally:
        ran("until cancelled")


@server.resource("shop://cards/{name}")
def cards(name: str) -> str | bytes:
    ran(f"read {name}")
    return CARD.encode() if name == "blob" else CARD


if MCPServer:

    @server.tool()
    def confirm(context: Context) -> str | types.InputRequiredResult:
        rounds = int(context.request_state or 0)
        ran(f"round {rounds}")
        return types.InputRequiredResult(request_state=str(rounds + 1)) if rounds < 2 else "confirmed"


server.run("streamable-http" if http else "stdio", **(http if MCPServer else {}))
