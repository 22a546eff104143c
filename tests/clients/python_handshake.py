"""The main job with the official Python SDK 1.x, which has only the handshake era.

python_handshake.py BINARY CONFIG_FOLDER URL
"""

import asyncio
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

BINARY, CONFIG, URL = sys.argv[1:]


async def job(transport):
    async with transport as (read, write, *_), ClientSession(read, write) as session:
        await session.initialize()
        assert "get_content" in [tool.name for tool in (await session.list_tools()).tools]
        bound = await session.call_tool("set_project", {"path": "/srv/shop"})
        assert bound.structuredContent["additional_agent_instructions"]
        content = await session.call_tool("get_content", {"expression": "guidelines"})
        assert len(content.structuredContent["value"]) > 500


stdio = stdio_client(StdioServerParameters(command=BINARY, args=["-c", CONFIG, "--log-level", "error"]))
for transport in (stdio, streamable_http_client(URL)):
    asyncio.run(asyncio.wait_for(job(transport), 30))
print("Python SDK 1: both transports")
