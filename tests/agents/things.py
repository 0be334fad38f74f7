"""The plugins, servers and skills that an agent is given, and their files."""

import re
from dataclasses import dataclass

from machine import write_json, write_text

MARKETPLACE = "shop"

MARK = re.compile(r"mark_[a-z_]+_(?:user|project|local)")


@dataclass(eq=False)
class Thing:
    kind: str
    label: str
    """What the journeys call it, in every agent."""
    name: str
    """What the agent calls it."""
    scope: str
    plugin: "Thing | None" = None
    is_switched_on: bool = True

    @property
    def is_enabled(self):
        return self.is_switched_on and (not self.plugin or self.plugin.is_switched_on)

    @property
    def mark(self):
        """How it shows in a request: as a server's one tool, or as a skill's description."""
        return f"mark_{self.label}_{self.scope}".lower().replace("-", "_")

    @property
    def command(self):
        return ["fixture", f"name={self.mark}", f"tools={self.mark}"]

    @property
    def entry(self):
        program, *arguments = self.command
        return {"command": program, "args": arguments}

    @property
    def result(self):
        """What a server's tool returns."""
        return f"{self.mark} of {self.mark}"


@dataclass(frozen=True)
class Listed:
    """A line of a listing, an agent's or plugdeck's."""

    kind: str
    name: str
    is_enabled: bool


def write_skill(parent, skill):
    folder = parent / skill.label
    write_text(folder / "SKILL.md", f"---\nname: {skill.label}\ndescription: {skill.mark}\n---\n\nSay hello.\n")
    return folder


def write_claude_plugin(folder, plugin, server, skill):
    """Codex and Copilot CLI read this format too."""
    write_json(folder / ".claude-plugin/plugin.json", {"name": plugin.label, "version": "1.0.0"})
    write_json(folder / ".mcp.json", {"mcpServers": {server.label: server.entry}})
    write_skill(folder / "skills", skill)


def write_marketplace(folder, name, sources):
    plugins = [{"name": plugin, "source": source} for plugin, source in sources.items()]
    write_json(folder / ".claude-plugin/marketplace.json", {"name": name, "owner": {"name": "Ada"}, "plugins": plugins})
