"""What a linked agent gets of a plugin besides its servers: skills, a command and a subagent."""

import re

from checks import plugdeck_items, same
from machine import write_json, write_text

PART = re.compile(r"part_[a-z]+")

TAKE_COMMANDS = {"claude", "gemini", "opencode"}
TAKE_SUBAGENTS = {"claude", "copilot"}
TELL_NAMESAKES_APART = {"claude", "codex"}


def deliver(agent):
    machine = agent.machine
    plugins = machine.workspace / "plugins"
    hook_ran = machine.root / "hook-ran"
    write_kit(plugins / "kit")
    write_solo(plugins / "solo", hook_ran)

    # Claude Code's folders are the ones that other agents read too.
    other = "opencode" if agent.name == "claude" else "claude"
    write_json(machine.home / {"opencode": ".config/opencode/opencode.json", "claude": ".claude.json"}[other], {})
    plugdeck(agent, "agent", "link", agent.name, other, "--yes")
    plugdeck(agent, "disable", "--skill", "kit:off")

    # No plugdeck runs between these and the agent's own start.
    write_manifest(plugins / "rival")
    write_part(plugins / "rival/skills/twin/SKILL.md", "twin", "part_rival")
    write_part(plugins / "kit/skills/late/SKILL.md", "late", "part_late")

    subagent = ["part_subagent"] if agent.name in TAKE_SUBAGENTS else []
    command = ["part_command"] if agent.name in TAKE_COMMANDS else []
    parts = [part for part in parts_sent(agent, runs_command=bool(command)) if part not in ("part_late", "part_rival", "part_twin")]
    yield same(f"linked with {other}, the model gets each part once, but no skill that is off", parts, ["part_on", "part_solo", *command, *subagent])

    rival = ["part_rival"] if agent.name in TELL_NAMESAKES_APART else []
    skills = ["part_on", "part_solo", "part_twin", "part_late", *rival]
    yield same("its own start has caught up, by the next conversation", parts_sent(agent), skills + subagent)
    yield "no hook runs", not hook_ran.exists(), hook_ran

    delivered = [item["name"] for item in plugdeck_items(agent) if item.get("workspacePlugin")]
    listed = agent.skill_names()
    yield "plugdeck names the delivered skills as it does", len(delivered) == len(skills) and set(delivered) <= set(listed), (delivered, listed)

    plugdeck(agent, "agent", "link", agent.name, other, "--scope", "project", "--yes")
    yield same("linked for the project, the model gets each part once there", parts_sent(agent), skills + subagent)
    yield same("and none in another project", parts_sent(agent, machine.other_project), [])

    plugdeck(agent, "agent", "unlink", agent.name, other)
    for plugin in ("kit", "solo", "rival"):
        plugdeck(agent, "remove", plugin, "--yes")


def plugdeck(agent, *arguments):
    agent.machine.output(agent.machine.plugdeck, *arguments)


def parts_sent(agent, project=None, runs_command=False):
    """The parts in the first request of a conversation. One that is there twice is here twice."""
    machine = agent.machine
    arguments = agent.headless(None)
    if runs_command:
        prompt = ["--command", "kit/sum"] if agent.name == "opencode" else ["/kit:sum"]
        place = max(index for index, word in enumerate(arguments) if word == "Hello")
        arguments[place : place + 1] = prompt

    machine.model.begin(None)
    machine.output(agent.executable, *arguments, cwd=project)
    return parts_in(agent, machine.model.requests[0].text)


def parts_in(agent, request):
    # Codex's model gets a skill's name and path, and no description.
    if agent.name == "codex":
        names = re.findall(r"- (kit|solo|rival):(\w+): ", request)
        return ["part_rival" if plugin == "rival" else f"part_{skill}" for plugin, skill in names]

    # OpenCode finds both namesakes in Claude Code's folder, and keeps whichever it reads last.
    if agent.name == "opencode":
        request = request.replace("part_rival", "part_twin")
    return PART.findall(request)


def write_manifest(folder):
    write_json(folder / ".claude-plugin/plugin.json", {"name": folder.name})


def write_part(file, name, mark, more=""):
    write_text(file, f"---\nname: {name}\ndescription: {mark}\n{more}---\n\nSay hello.\n")


def write_kit(folder):
    write_manifest(folder)
    for name in ("on", "off", "twin"):
        write_part(folder / f"skills/{name}/SKILL.md", name, f"part_{name}")

    write_text(folder / "commands/sum.md", "---\ndescription: Sums up\n---\n\npart_command\n")
    write_text(folder / "commands/sum.toml", 'prompt = "part_command"\n')

    # Either of these two fields would keep OpenCode from starting.
    write_part(folder / "agents/critic.md", "critic", "part_subagent", "tools: Read, Grep\ncolor: green\n")


def write_solo(folder, hook_ran):
    """A plugin that is one skill. Claude Code would run all of it, if it saw the manifest."""
    write_manifest(folder)
    write_part(folder / "SKILL.md", "solo", "part_solo")
    hook = {"type": "command", "command": f"touch {hook_ran}"}
    write_json(folder / "hooks/hooks.json", {"hooks": {"SessionStart": [{"hooks": [hook]}]}})
