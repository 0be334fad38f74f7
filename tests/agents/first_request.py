"""What the model has of the workspace in its first request, through `serve --agent`."""

import re

from checks import same
from machine import write_json

LONG_ID = "a-server-with-a-rather-long-id"
LONG_TOOL = "list_pull_request_review_comments"

# Each server's tool, and the fixture's further modes.
SERVERS = {"fast": ["fast_tool"], "slow": ["slow_tool", "slow-start=4"], LONG_ID: [LONG_TOOL]}


def whole_and_fitted(agent):
    """It needs an agent that has nothing else, and waits no longer than it does by default."""
    machine = agent.machine
    for name, (tool, *modes) in SERVERS.items():
        add_claude_plugin(machine, name, f"tools={tool}", *modes)
    restore_default_waits(agent)
    machine.output(machine.plugdeck, "agent", "link", agent.name, "--yes")

    # Copilot CLI passes on no instructions without this.
    flags = ["--allow-all-mcp-server-instructions"] if agent.name == "copilot" else []
    machine.model.begin(None)
    machine.output(agent.executable, *agent.headless(None), *flags)
    first = machine.model.requests[0]

    names = ["__".join(filter(None, [tool.namespace, tool.name])) for tool in first.tools]
    ours = [name for name in names if "plugdeck" in name]
    yield same("the first request has every tool, a 4 s server's too", [name.rpartition("__")[2] for name in ours], [tool for tool, *_ in SERVERS.values()])
    yield "no name is over 64 characters", max(map(len, ours), default=65) <= 64, ours
    yield same("it has each server's instructions", re.findall(r"### (\S+)\\n\s*Use echo first\.", first.text), list(SERVERS))


def add_claude_plugin(machine, name, *modes):
    """A server of this format uses the project, so it must not wait for the agent's roots."""
    folder = machine.workspace / "plugins" / name
    write_json(folder / ".claude-plugin/plugin.json", {"name": name})
    write_json(folder / ".mcp.json", {"mcpServers": {name: {"command": "fixture", "args": [f"name={name}", *modes]}}})


def restore_default_waits(agent):
    machine = agent.machine
    for variable in ("MCP_CONNECTION_NONBLOCKING", "MCP_CONNECT_TIMEOUT_MS"):
        machine.env.pop(variable, None)

    if agent.name == "codex":
        config = machine.home / ".codex/config.toml"
        config.write_text(re.sub(r"mcp_optional_startup_grace_ms.*\n", "", config.read_text()))
