"""What a user would type for each of the suite's client scenarios. All of the protocol is plugdeck's own work."""

import json
import os
import sys

from sandbox import Sandbox, wait_until

build, url = sys.argv[1:]
context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
MAX_SIGN_INS = 3

with Sandbox(build) as sandbox:
    sandbox.plugin("suite", {"type": "streamable-http", "url": url})
    settings = {"maxTools": 100, "oauthClientMetadataUrl": "https://conformance-test.local/client-metadata.json"}
    if "client_id" in context:
        settings["oauthClientId"] = context["client_id"]
        sandbox.run("secret", "set", "suite", "--client-secret", stdin=context["client_secret"])
    sandbox.write("plugdeck.json", {"servers": {"suite": settings}})
    gateway = sandbox.start(sandbox.plugdeck, "serve", stdout=-1, text=True)
    sign_ins = 0

    def sign_in():
        global sign_ins
        sign_ins += 1
        ran = sandbox.run("login", "suite", "--timeout", "10")
        print(ran.stdout, ran.stderr, file=sys.stderr)
        return ran.returncode == 0 and sign_ins < MAX_SIGN_INS

    def settled():
        server = sandbox.json("list")["servers"][0]
        return server["status"] not in ("declared", "connecting") and server

    def request(method, **params):
        params["_meta"] = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=gateway.stdin, flush=True)
        return json.loads(gateway.stdout.readline()).get("result", {})

    while (server := wait_until("it settles", settled))["status"] == "needs-auth" and sign_in():
        pass
    print(server, file=sys.stderr)
    examples = {"string": "x", "number": 2, "integer": 2, "boolean": True}
    calls = [(f"mcp__suite__{call['name']}", call["arguments"]) for call in context.get("toolCalls", [])] or [
        (tool["name"], {name: examples.get(it.get("type"), {}) for name, it in tool["inputSchema"].get("properties", {}).items()})
        for tool in request("tools/list")["tools"]
    ]
    for tool, arguments in calls:
        while "plugdeck login" in (ran := sandbox.run("call", tool, json.dumps(arguments), "--yes", "--unchecked")).stderr and sign_in():
            wait_until("it settles", settled)
        print(ran.stdout, ran.stderr, file=sys.stderr)
    for prompt in request("prompts/list")["prompts"]:
        request("prompts/get", name=prompt["name"])
    for resource in request("resources/list")["resources"]:
        request("resources/read", uri=resource["uri"])
