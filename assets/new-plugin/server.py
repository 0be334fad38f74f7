"""An MCP server on stdio. Stdout carries its messages, so print anything else to stderr."""

import json
import sys


def count_words(text):
    return str(len(text.split()))


HANDLERS = {"count_words": count_words}

TOOLS = [
    {
        "name": "count_words",
        "description": "Counts the words of a text.",
        "inputSchema": {
            "type": "object",
            "properties": {"text": {"type": "string"}},
            "required": ["text"],
        },
        "annotations": {"readOnlyHint": True},
    },
]


def initialize(_params):
    return {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "@name@", "version": "0.1.0"},
    }


def call_tool(params):
    try:
        text = HANDLERS[params["name"]](**params.get("arguments", {}))
    except Exception as error:
        return {"content": [{"type": "text", "text": repr(error)}], "isError": True}
    return {"content": [{"type": "text", "text": text}]}


METHODS = {
    "initialize": initialize,
    "ping": lambda _params: {},
    "tools/list": lambda _params: {"tools": TOOLS},
    "tools/call": call_tool,
}

for line in sys.stdin.buffer:
    request = json.loads(line)

    # A notification has no id, and gets no answer.
    if "id" not in request:
        continue

    answer = {"jsonrpc": "2.0", "id": request["id"]}
    method = METHODS.get(request.get("method"))
    if method:
        answer["result"] = method(request.get("params", {}))
    else:
        answer["error"] = {"code": -32601, "message": "Method not found"}
    print(json.dumps(answer), flush=True)
