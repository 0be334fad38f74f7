"""Codex."""

import json
import re
import subprocess

from adapters.agent import Agent
from machine import write_text
from things import MARKETPLACE, Listed, write_marketplace, write_skill

CONFIG = """\
# A comment, which must outlive every edit.
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 60000  # The default is 1 s, which a busy machine misses.

[analytics]
enabled = false

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""


class Codex(Agent):
    name = "codex"

    def program(self, packages):
        return packages / ".bin/codex"

    def configure(self):
        machine = self.machine
        write_text(machine.home / ".codex/config.toml", CONFIG.format(url=machine.model.url, project=machine.project))
        write_text(machine.project / ".codex/config.toml", "# The team's settings.\n")

    def plugin_skill_name(self, plugin, skill):
        return f"{plugin}:{skill}"

    def add_server(self, server):
        if server.scope == "user":
            self.run("mcp", "add", server.name, "--", *server.command)
        else:
            self.append_server(self.machine.project, server, server.entry)

    def append_server(self, folder, server, entry):
        with open(folder / ".codex/config.toml", "a") as config:
            config.write(f"\n[mcp_servers.{server.name}]\n")
            config.writelines(f"{key} = {json.dumps(value)}\n" for key, value in entry.items())

    def add_skill(self, skill):
        folder = self.machine.home if skill.scope == "user" else self.machine.project
        write_skill(folder / ".agents/skills", skill)

    def add_plugins(self):
        """It copies every plugin, whatever the source."""
        labels = ["whole", "parted"]
        for label in labels:
            self.offer_plugin(label)

        folder = self.machine.downloads / MARKETPLACE
        write_marketplace(folder, MARKETPLACE, {label: f"./{label}" for label in labels})

        self.run("plugin", "marketplace", "add", folder)
        for plugin in map(self.thing, labels):
            self.run("plugin", "add", plugin.name)

    def switch_one_off(self):
        server = self.expect("server", "dormant", "user")
        self.append_server(self.machine.home, server, server.entry | {"enabled": False})

    def listing(self):
        for plugin in self.json("plugin", "list", "--json")["installed"]:
            yield Listed("plugin", plugin["pluginId"], plugin["enabled"])

        for server in self.json("mcp", "list", "--json"):
            yield Listed("server", server["name"], server["enabled"])

        for skill in self.skills():
            if skill["scope"] != "system":
                yield Listed("skill", skill["name"], skill["enabled"])

    def skills(self):
        """No command lists them, so this asks the server behind its own screen."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self.machine.spawn(self.executable, "app-server", text=True, **pipes) as server:

            def ask(method, params):
                print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
                return next(message for message in map(json.loads, server.stdout) if message.get("id") == method)["result"]

            ask("initialize", {"clientInfo": {"name": "plugdeck-tests", "version": "1"}})
            return ask("skills/list", {"cwds": [str(self.machine.project)]})["data"][0]["skills"]

    def skill_marks(self, request):
        """Its model gets a skill's name and path, and no description."""
        labels = re.findall(r"/([\w-]+-skill)/SKILL\.md", request)
        return [self.thing(label).mark for label in labels]

    def headless(self, server):
        approval = ["--config", f'mcp_servers.{server.name}.default_tools_approval_mode="approve"'] if server else []
        return ["exec", *approval, "Hello"]
