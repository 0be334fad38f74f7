"""Claude Code."""

import re

from adapters.agent import PLATFORM, Agent
from machine import write_json
from things import MARKETPLACE, Listed, write_marketplace, write_skill


class Claude(Agent):
    name = "claude"
    server_scopes = ["user", "project", "local"]

    def program(self, packages):
        return packages / f"@anthropic-ai/claude-code-{PLATFORM}/claude"

    def configure(self):
        machine = self.machine
        machine.env |= {
            "ANTHROPIC_BASE_URL": machine.model.url,
            "ANTHROPIC_API_KEY": "mock",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # With tool search, the model gets only the names of tools.
            "ENABLE_TOOL_SEARCH": "false",
            # By default the first request waits 2 s for servers, which a busy machine misses.
            "MCP_CONNECTION_NONBLOCKING": "false",
            "MCP_CONNECT_TIMEOUT_MS": "60000",
        }

        # The answers to the two questions that its screen asks in a new project.
        write_json(machine.home / ".claude.json", {"projects": {str(machine.project): {"hasTrustDialogAccepted": True}}})
        write_json(machine.project / ".claude/settings.local.json", {"enableAllProjectMcpServers": True})

    def plugin_server_name(self, plugin, server):
        return f"plugin:{plugin}:{server}"

    def plugin_skill_name(self, plugin, skill):
        return f"{plugin}:{skill}"

    def add_server(self, server):
        self.run("mcp", "add", "--scope", server.scope, server.name, "--", *server.command)

    def add_skill(self, skill):
        folder = self.machine.home if skill.scope == "user" else self.machine.project
        write_skill(folder / ".claude/skills", skill)

    def add_plugins(self):
        """One with a relative source runs from the marketplace's folder. One from git is copied."""
        self.offer_plugin("whole")
        self.offer_plugin("dormant")
        self.offer_plugin("shared", "project")
        repository = self.offer_plugin("parted")
        self.machine.commit(repository)

        folder = self.machine.downloads / MARKETPLACE
        sources = {label: f"./{label}" for label in ("whole", "dormant", "shared")}
        sources["parted"] = {"source": "url", "url": repository.as_uri()}
        write_marketplace(folder, MARKETPLACE, sources)

        self.run("plugin", "marketplace", "add", folder)
        for plugin in map(self.thing, sources):
            self.run("plugin", "install", "--scope", plugin.scope, plugin.name)

    def switch_one_off(self):
        self.run("plugin", "disable", self.thing("dormant").name)

    def listing(self):
        # A plugin has a line for each scope whose settings enable it.
        plugins = self.json("plugin", "list", "--json")
        yield from {Listed("plugin", plugin["id"], plugin["enabled"]) for plugin in plugins if not plugin["id"].endswith("@builtin")}

        for name, status in re.findall(r"^(\S+): .* - (.*)$", self.run("mcp", "list"), re.MULTILINE):
            yield Listed("server", name, "Connected" in status)

        # No command lists skills, but `/context` has a table of them.
        skills = self.run("--print", "/context").partition("### Skills")[2]
        for name in re.findall(r"^\| (\S+) \| (?:User|Project|Plugin)", skills, re.MULTILINE):
            yield Listed("skill", name, True)

    def skill_names(self):
        """The model and `/NAME` go by a skill's folder. `/context` shows the name in its front matter, so two may look alike there."""
        return re.findall(r"\\n- ([\w:-]+)(?: \([\w-]+\))?: ", self.converse().last_request)

    def headless(self, server):
        allowed = ["--allowedTools", f"mcp__{server.name}"] if server else []
        return ["--print", "Hello", "--permission-mode", "default", *allowed]
