"""Gemini CLI."""

import json
import re

from adapters.agent import Agent
from machine import write_json, write_text
from things import Listed, write_skill

SETTINGS = """\
{
  // A comment, which must outlive every edit.
  "security": { "auth": { "selectedType": "gemini-api-key" } },
  "privacy": { "usageStatisticsEnabled": false },
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false }
}
"""


class Gemini(Agent):
    name = "gemini"

    def program(self, packages):
        return packages / ".bin/gemini"

    def configure(self):
        machine = self.machine
        machine.env |= {
            "GOOGLE_GEMINI_BASE_URL": machine.model.url,
            "GEMINI_API_KEY": "mock",
            "GEMINI_FORCE_FILE_STORAGE": "true",
            # These two shorten its start, which takes most of this check's time.
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "NODE_COMPILE_CACHE": str(machine.root / "compiled"),
        }

        write_text(machine.home / ".gemini/settings.json", SETTINGS)
        trusted = {str(folder): "TRUST_FOLDER" for folder in (machine.project, machine.other_project, machine.downloads)}
        write_json(machine.home / ".gemini/trustedFolders.json", trusted)

    def add_server(self, server):
        self.run("mcp", "add", "--scope", server.scope, server.name, *server.command)

    def add_skill(self, skill):
        scope = "user" if skill.scope == "user" else "workspace"
        self.run("skills", "install", "--consent", "--scope", scope, write_skill(self.machine.downloads, skill))

    def add_plugins(self):
        self.add_extension("whole", "link")
        self.add_extension("parted", "install")
        self.add_extension("dormant", "install")

    def add_extension(self, label, verb):
        _, server, skill = self.expect_plugin(label, "user", label)
        folder = self.machine.downloads / label
        write_json(folder / "gemini-extension.json", {"name": label, "version": "1.0.0", "mcpServers": {server.name: server.entry}})
        write_skill(folder / "skills", skill)
        self.run("extensions", verb, "--consent", folder)

    def switch_one_off(self):
        self.run("extensions", "disable", "--scope", "workspace", "dormant")

    def listing(self):
        extensions = json.loads(self.printed("extensions", "list", "--output-format", "json"))
        for extension in extensions:
            yield Listed("plugin", extension["name"], extension["isActive"])

        # `mcp list` connects even the servers of an extension that is off, which no conversation gets.
        inactive = {extension["name"] for extension in extensions if not extension["isActive"]}
        servers = re.findall(r"^. ([\w-]+)(?: \(from (\S+)\))?: .* - (.*)$", self.printed("mcp", "list"), re.MULTILINE)
        for name, extension, status in servers:
            yield Listed("server", name, status == "Connected" and extension not in inactive)

        for name, status in re.findall(r"^(\S+) \[(Enabled|Disabled)\]$", self.printed("skills", "list"), re.MULTILINE):
            yield Listed("skill", name, status == "Enabled")

    def printed(self, *arguments):
        """Some of its listings go to standard error."""
        ran = self.machine.execute(self.executable, *arguments)
        assert ran.returncode == 0, ran
        return ran.stdout + ran.stderr

    def headless(self, server):
        # With no model named, it first asks one which to use.
        return ["--model", "gemini-2.5-pro", "--approval-mode", "yolo", "--prompt", "Hello"]
