"""What the five adapters share.

Each has a `name`, and these methods:

    program(packages)      the path of its executable
    configure()            points it at the mock model, and trusts the projects
    add_server(server)     declares a server in its scope
    add_skill(skill)       the same for a loose skill
    add_plugins()          installs plugins, in each way that leaves other files
    switch_one_off()       switches something off, without plugdeck
    listing()              yields what its own commands list, built-in things aside
    headless(server)       the arguments of one conversation, which may call that server

An adapter uses the agent's own commands, and writes a file only where there is none.
"""

import json
import platform
from dataclasses import dataclass

from things import MARK, MARKETPLACE, Thing, write_claude_plugin

# Install scripts are skipped, so a native program is taken from its platform's package.
PLATFORM = "linux-" + {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]


@dataclass
class Conversation:
    tools: list[str]
    """The names in the first request."""
    marks: list[str]
    """Of the servers and skills in the first request, sorted. One that is offered twice is here twice."""
    last_request: str


class Agent:
    server_scopes = ["user", "project"]
    """The last one wins."""

    def __init__(self, machine, packages):
        self.machine = machine
        self.executable = self.program(packages)
        self.things = []
        self.configure()

    def run(self, *arguments):
        return self.machine.output(self.executable, *arguments)

    def json(self, *arguments):
        return json.loads(self.run(*arguments))

    def converse(self, calling=None, project=None):
        model = self.machine.model
        model.begin(calling and calling.mark)
        ran = self.machine.execute(self.executable, *self.headless(calling), cwd=project)
        assert ran.returncode == 0 and model.requests, ran

        first = model.requests[0]
        tools = [tool.name for tool in first.tools]
        marks = MARK.findall(" ".join(tools)) + self.skill_marks(first.text)
        return Conversation(tools, sorted(marks), model.requests[-1].text)

    def skill_marks(self, request):
        return [mark for mark in MARK.findall(request) if "_skill_" in mark]

    def skill_names(self):
        return [item.name for item in self.listing() if item.kind == "skill"]

    def expect(self, kind, label, scope, name=None, plugin=None):
        """Notes a thing that the agent is about to get. It replaces one of the same name."""
        thing = Thing(kind, label, name or label, scope, plugin)
        self.things = [other for other in self.things if other.label != label] + [thing]
        return thing

    def expect_plugin(self, label, scope, name):
        """Returns the plugin, its server and its skill."""
        plugin = self.expect("plugin", label, scope, name)
        server = self.expect("server", f"{label}-server", scope, self.plugin_server_name(label, f"{label}-server"), plugin)
        skill = self.expect("skill", f"{label}-skill", scope, self.plugin_skill_name(label, f"{label}-skill"), plugin)
        return plugin, server, skill

    def plugin_server_name(self, plugin, server):
        return server

    def plugin_skill_name(self, plugin, skill):
        return skill

    def offer_plugin(self, label, scope="user", marketplace=MARKETPLACE):
        """Writes a plugin into a marketplace's folder, and returns its own."""
        folder = self.machine.downloads / marketplace / label
        write_claude_plugin(folder, *self.expect_plugin(label, scope, f"{label}@{marketplace}"))
        return folder

    def thing(self, label):
        return next(thing for thing in self.things if thing.label == label)
