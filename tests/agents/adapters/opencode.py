"""OpenCode."""

import json
import re

from adapters.agent import PLATFORM, Agent
from machine import write_json, write_text
from things import Listed, write_skill

COLOUR = re.compile(r"\x1b\[[\d;]*m")


class OpenCode(Agent):
    name = "opencode"

    def program(self, packages):
        return packages / f"opencode-{PLATFORM}/bin/opencode"

    def configure(self):
        options = {"baseURL": f"{self.machine.model.url}/v1", "apiKey": "mock"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
        self.user_folder = self.machine.home / ".config/opencode"
        write_json(self.user_folder / "opencode.json", {"provider": {"mock": provider}, "model": "mock/mock"})
        write_json(self.machine.project / "opencode.json", {"share": "disabled"})

        features = ["AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH"]
        self.machine.env |= {f"OPENCODE_DISABLE_{feature}": "1" for feature in features}

        # It installs its SDK from npm into these, unless it seems to be there, and takes a minute to give up.
        for folder in (self.user_folder, self.machine.project / ".opencode"):
            (folder / "node_modules").mkdir(parents=True)
            write_json(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})

    def add_server(self, server):
        if server.scope == "user":
            self.run("mcp", "add", server.name, "--", *server.command)
        else:
            self.write_server(self.machine.project, server)

    def write_server(self, folder, server, **keys):
        path = folder / "opencode.json"
        config = json.loads(path.read_text())
        config.setdefault("mcp", {})[server.name] = {"type": "local", "command": server.command, **keys}
        write_json(path, config)

    def add_skill(self, skill):
        folder = self.user_folder if skill.scope == "user" else self.machine.project / ".opencode"
        write_skill(folder / "skills", skill)

    def add_plugins(self):
        """A plugin is a module: it declares no server or skill, and has no switch."""
        folder = self.machine.downloads / "module"
        write_json(folder / "package.json", {"name": "module", "version": "1.0.0", "type": "module", "main": "index.js"})
        write_text(folder / "index.js", "export default async () => ({});\n")

        plugin = self.expect("plugin", "module", "user", folder.as_uri())
        self.run("plugin", "--global", plugin.name)

    def switch_one_off(self):
        self.write_server(self.user_folder, self.expect("server", "dormant", "user"), enabled=False)

    def listing(self):
        config = self.json("debug", "config")
        for name in config["plugin"]:
            yield Listed("plugin", name, True)

        servers = COLOUR.sub("", self.run("mcp", "list"))
        for name, status in re.findall(r"^●  . (\S+) (.*)$", servers, re.MULTILINE):
            yield Listed("server", name, status == "connected")

        # A skill that is denied is still listed.
        permissions = config.get("permission", {}).get("skill", {})
        for skill in self.json("debug", "skill"):
            if skill["location"] != "<built-in>":
                yield Listed("skill", skill["name"], permissions.get(skill["name"]) != "deny")

    def headless(self, server):
        return ["run", "--title", "Hello", "Hello"]
