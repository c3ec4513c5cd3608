"""A client on version 1 or 2 of the official SDK: mcp_client.py URL | COMMAND...

Each line of its input is [METHOD, ARGUMENT...] for the session. They run at the same time, and each prints one line.
"""

import asyncio
import contextlib
import json
import os
import sys

import mcp
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

ERROR = getattr(mcp, "MCPError", None) or mcp.McpError


@contextlib.asynccontextmanager
async def connect(target):
    headers = json.loads(os.environ.get("HEADERS", "{}"))
    if target[0].startswith("http"):
        http = __import__("httpx2" if hasattr(mcp, "Client") else "httpx")
        transport = streamable_http_client(target[0], http_client=http.AsyncClient(headers=headers, timeout=90))
    else:
        transport = stdio_client(mcp.StdioServerParameters(command=target[0], args=target[1:], env=dict(os.environ)))
    if hasattr(mcp, "Client"):
        async with mcp.Client(transport) as client:
            yield client
    else:
        async with transport as streams, mcp.ClientSession(*streams[:2]) as session:
            await session.initialize()
            yield session


async def perform(session, method, *arguments):
    progress = []

    async def note(_done, _total, message):
        progress.append(message)

    try:
        result = await getattr(session, method)(*arguments, **({"progress_callback": note} if "call" in method else {}))
        answer = result.model_dump(mode="json", by_alias=True, exclude_none=True)
    except ERROR as error:
        answer = {"raised": str(error)}
    print(json.dumps(answer | {"progress": progress}), flush=True)


async def main():
    async with connect(sys.argv[1:]) as session:
        tasks = []
        while line := await asyncio.to_thread(sys.stdin.readline):
            if line.strip() == '["cancel"]':
                tasks.pop().cancel()
            else:
                tasks.append(asyncio.create_task(perform(session, *json.loads(line))))


asyncio.run(main())
