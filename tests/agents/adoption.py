"""Adopting changes nothing that the model sees, and handing back leaves the files as they were."""

import json
import re

from checks import same
from files import differing, settings, snapshot
from things import Thing


class WideServer(Thing):
    """It has more tools than the workspace's cap of 20."""

    @property
    def command(self):
        tools = [f"tool{number}" for number in range(24)] + [self.mark]
        return ["fixture", f"name={self.mark}", f"tools={','.join(tools)}"]


class UsualServer(Thing):
    """Its tools have schemas and annotations."""

    @property
    def command(self):
        return ["fixture", f"name={self.name}"]


def adopt(agent):
    machine = agent.machine
    wide = WideServer("server", "wide", "wide", "user")
    servers = [wide, UsualServer("server", "usual", "usual", "user")]
    for server in servers:
        agent.add_server(server)
    direct = observe(agent, wide)

    def run(*flags):
        machine.output(machine.plugdeck, "agent", "adopt", agent.name, *flags)
        return snapshot(machine)

    before = snapshot(machine)
    written = differing(before, run("--yes"))
    left = differing(before, run("--hand-back"))
    yield "handing back restores every byte", bool(written) and not left, f"wrote {written}, left {left}"

    run("--yes")
    adopted = observe(agent, wide)
    log = (machine.home / ".local/state/plugdeck/plugdeck.log").read_text()
    yield "the supervisor runs the adopted server", f"lender={agent.name}/wide" in log, log[-1000:]

    yield "the model had all 25 tools of one server", sum(bool(re.search(r"tool\d+\"", tool)) for tool in direct["tools"]) == 24, direct["tools"]
    yield same("after adopt, the model has the same tools", adopted["tools"], direct["tools"])
    yield "after adopt, a call has the same result", direct["results"] and adopted["results"] == direct["results"], (direct["results"], adopted["results"])

    # The agent has run meanwhile, and may have written other keys.
    commands = [{keys: value for keys, value in settings(files, written).items() if keys[-1] in ("command", "args")} for files in (before, run("--hand-back"))]
    yield same("after a run, handing back restores the commands", differing(*commands), [])

    for server in servers:
        machine.output(machine.plugdeck, "mcp", "remove", "--agent", agent.name, server.name)


def observe(agent, server):
    """Each tool's whole definition, and the texts in which the model gets the result of one call."""
    conversation = agent.converse(server)
    tools = json.loads(agent.machine.model.requests[0].text)["tools"]

    # Codex says how long the call took.
    results = [re.sub(r"[\d.]+ seconds", "", text) for text in strings(json.loads(conversation.last_request)) if server.result in text]
    return {"tools": list(definitions(tools)), "results": results}


def definitions(tools):
    """Codex and Gemini CLI send them in groups."""
    for tool in tools:
        members = tool.get("tools") or tool.get("functionDeclarations") or []
        text = json.dumps({key: value for key, value in tool.items() if value is not members}, sort_keys=True)

        # In this tool of its own, Gemini CLI names its skills in an order that differs from run to run.
        yield " ".join(sorted(re.findall(r"[\w-]+", text))) if tool.get("name") == "activate_skill" else text
        yield from definitions(members)


def strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)
