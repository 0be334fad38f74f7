"""The smallest server that each version of the Python SDK can make."""

import os
import sys

transport, port = sys.argv[1], int(os.environ.get("PORT", 0))
try:
    from mcp.server.mcpserver import MCPServer

    server, options = MCPServer("python"), {"port": port} if port else {}
except ImportError:
    from mcp.server.fastmcp import FastMCP

    server, options = FastMCP("python", host="127.0.0.1", port=port), {}


@server.tool()
def greet() -> str:
    """Says hello."""
    return "hello"


server.run(transport, **options)
