"""Copilot CLI."""

from adapters.agent import PLATFORM, Agent
from machine import write_json
from things import MARKETPLACE, Listed, write_claude_plugin, write_marketplace, write_skill


class Copilot(Agent):
    name = "copilot"

    def program(self, packages):
        return packages / f"@github/copilot-{PLATFORM}/copilot"

    def configure(self):
        machine = self.machine
        machine.env |= {
            "COPILOT_PROVIDER_BASE_URL": f"{machine.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "mock",
            "COPILOT_MODEL": "mock",
            "COPILOT_OFFLINE": "true",
        }

        write_json(machine.home / ".copilot/config.json", {"trustedFolders": [str(machine.project), str(machine.other_project)]})
        self.project_servers = {}

    def add_server(self, server):
        if server.scope == "user":
            self.run("mcp", "add", server.name, "--", *server.command)
        else:
            self.project_servers[server.name] = server.entry
            write_json(self.machine.project / ".mcp.json", {"mcpServers": self.project_servers})

    def add_skill(self, skill):
        scope = ["--project"] if skill.scope == "project" else []
        self.run("skill", "add", *scope, write_skill(self.machine.downloads, skill) / "SKILL.md")

    def add_plugins(self):
        self.add_from_folder(["whole", "dormant"])
        self.add_from_git("parted")

        folder = self.machine.downloads / "direct"
        write_claude_plugin(folder, *self.expect_plugin("direct", "user", "direct"))
        self.run("plugin", "install", folder)

    def add_from_folder(self, labels):
        """These get no record and no copy."""
        for label in labels:
            self.offer_plugin(label)

        folder = self.machine.downloads / MARKETPLACE
        write_marketplace(folder, MARKETPLACE, {label: f"./{label}" for label in labels})

        self.run("plugin", "marketplace", "add", folder)
        for plugin in map(self.thing, labels):
            self.run("plugin", "install", plugin.name)

    def add_from_git(self, label):
        folder = self.offer_plugin(label, marketplace="cloned").parent
        write_marketplace(folder, "cloned", {label: f"./{label}"})
        self.machine.commit(folder)

        # It takes a `file:` URL for a folder's name, so git is told to read the folder in place of another URL.
        url = f"{self.machine.model.url}/cloned.git"
        self.machine.output("git", "config", "--global", f"url.{folder.as_uri()}.insteadOf", url)
        self.run("plugin", "marketplace", "add", url)
        self.run("plugin", "install", self.thing(label).name)

    def switch_one_off(self):
        self.run("plugin", "disable", self.thing("dormant").name)

    def listing(self):
        for plugin in self.json("plugin", "list", "--json"):
            if plugin["source"] != "builtin":
                name = "@".join(filter(None, [plugin["name"], plugin["marketplace"]]))
                yield Listed("plugin", name, plugin["enabled"])

        for name, server in self.json("mcp", "list", "--json")["mcpServers"].items():
            yield Listed("server", name, server["enabled"])

        for skill in self.json("skill", "list", "--json"):
            if skill["source"] != "builtin":
                yield Listed("skill", skill["name"], skill["enabled"])

    def headless(self, server):
        return ["--prompt", "Hello", "--allow-all-tools", "--disable-builtin-mcps"]
