"""Lists and calls through the gateway with the Python SDK, and prints what it saw."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client


async def main(place, protocol, calls):
    if place == "stdio":
        transport = stdio_client(StdioServerParameters(command="plugdeck", args=["serve"], env=dict(os.environ)))
    else:
        http = create_mcp_http_client(headers={"Authorization": f"Bearer {os.environ['PLUGDECK_TOKEN']}"})
        transport = streamable_http_client(place, http_client=http)
    async with Client(transport, mode="auto" if protocol == "2026-07-28" else "legacy") as client:
        seen = {
            "protocol": client.protocol_version,
            "tools": [tool.name for tool in (await client.list_tools()).tools],
            "results": [(await client.call_tool(*call)).model_dump(mode="json", by_alias=True) for call in json.loads(calls)],
            "prompts": len((await client.list_prompts()).prompts),
            "resources": len((await client.list_resources()).resources),
        }
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
