"""Linking an agent: a plugin that is installed once reaches its model, and leaves it again."""

import json
import os
from dataclasses import replace
from pathlib import Path

from checks import same
from files import SKIPPED_FOLDERS, differing, snapshot
from machine import write_json
from things import Thing, write_claude_plugin

# Codex and Gemini CLI keep it from a server, unless the entry asks for it.
TOKEN = "GH_TOKEN"

# Copilot CLI keeps it whatever the entry says.
KEPT_TOKEN = "GITHUB_TOKEN"


def link(agent):
    machine = agent.machine
    server = Thing("server", "served", "served", "user")
    skill = agent.expect("skill", "served-skill", "user")
    folder = machine.downloads / "served"
    write_claude_plugin(folder, Thing("plugin", "served", "served", "user"), server, skill)
    marks = [server.mark, skill.mark]

    # The server starts only if the token reaches it, through the agent and plugdeck.
    seen = machine.root / "kept-token"
    guard = ["-c", f'printenv {KEPT_TOKEN} > {seen}; test "$(printenv {TOKEN})" = hush && exec "$0" "$@"', *server.command]
    write_json(folder / ".mcp.json", {"mcpServers": {server.name: {"command": "sh", "args": guard}}})
    write_json(machine.workspace / "plugdeck.json", {"servers": {server.name: {"passEnv": [TOKEN, KEPT_TOKEN]}}})
    machine.env |= {TOKEN: "hush", KEPT_TOKEN: "hush"}

    before, folders_before = snapshot(machine), folders(machine)
    plugdeck(agent, "agent", "link", agent.name, "--yes")
    plugdeck(agent, "install", folder, "--yes")
    written = differing(before, snapshot(machine))
    plugdeck(agent, "agent", "unlink", agent.name)
    left = differing(before, snapshot(machine)) + sorted(folders(machine) ^ folders_before)
    yield "unlink leaves every file and folder as it was", bool(written) and not left, f"wrote {written}, left {left}"

    plugdeck(agent, "remove", "served", "--yes")
    plugdeck(agent, "agent", "link", agent.name, "--yes")
    plugdeck(agent, "install", folder, "--yes")
    for project in (machine.project, machine.other_project):
        conversation = agent.converse(replace(server, name="plugdeck"), project)
        yield same(f"linked, in {project.name}, the model gets the tool and the skill once", among(conversation, marks), marks)
        yield f"linked, in {project.name}, the model calls the tool", server.result in conversation.last_request, conversation.last_request[-1000:]

    arrived = seen.read_text().strip() == "hush"
    warned = "variable-withheld" in problem_codes(agent)
    yield f"{KEPT_TOKEN} reaches the server, or else plugdeck warns", arrived != warned, f"arrived: {arrived}, warned: {warned}"

    plugdeck(agent, "disable", "served")
    yield same("disable takes both from the model", among(agent.converse(), marks), [])

    plugdeck(agent, "agent", "unlink", agent.name)
    left = [path for path in written if path in (now := snapshot(machine)) and b"plugdeck" in now[path].content]
    yield "unlink leaves nothing after the agent has run", not left, left

    plugdeck(agent, "remove", "served", "--yes")
    agent.things.remove(skill)
    del machine.env[TOKEN], machine.env[KEPT_TOKEN]


def plugdeck(agent, *arguments):
    agent.machine.output(agent.machine.plugdeck, *arguments)


def problem_codes(agent):
    listed = json.loads(agent.machine.output(agent.machine.plugdeck, "agent", "list", "--json"))["agents"]
    return [problem["code"] for row in listed if row["name"] == agent.name for problem in row["diagnostics"]]


def among(conversation, marks):
    return [mark for mark in conversation.marks if mark in marks]


def folders(machine):
    found = set()
    for parent, names, _ in os.walk(machine.home):
        names[:] = set(names) - SKIPPED_FOLDERS - {".local"}
        found.add(Path(parent))
    return found
