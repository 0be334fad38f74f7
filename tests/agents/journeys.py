"""What a user does, in order. The agent is the judge: its own listing, and the request that reaches its model."""

import json
import re

from adoption import adopt
from checks import all_agree, enabled_marks, origins_are_right, same
from delivery import deliver
from files import differing, settings, snapshot
from first_request import whole_and_fitted
from linking import link
from on_use import asleep_until_called
from projects import differs_by_project
from ways_in import takes_every_form

# An agent runs once for all of these, or for those of them that it can have.
SWITCHED = ["Personal", "team", "private", "repeated", "whole", "shared", "direct", "parted-server", "personal-skill", "team-skill", "narrowed"]


def furnish(agent):
    """Things are added as the agent's users add them. The controls are never switched."""
    # `Personal` has a capital because Gemini CLI keeps its switch under the name in lower case.
    for label in ("control", "Personal", "narrowed"):
        agent.add_server(agent.expect("server", label, "user"))
    agent.add_server(agent.expect("server", "team", "project"))
    if "local" in agent.server_scopes:
        agent.add_server(agent.expect("server", "private", "local"))
    for scope in agent.server_scopes:
        agent.add_server(agent.expect("server", "repeated", scope))

    for label, scope in [("control-skill", "user"), ("personal-skill", "user"), ("team-skill", "project")]:
        agent.add_skill(agent.expect("skill", label, scope))

    agent.add_plugins()
    agent.switch_one_off()
    agent.thing("dormant").is_switched_on = False

    yield from all_agree(agent, "at the start", calling=agent.thing("control"))
    yield from origins_are_right(agent)


def check(agent):
    before = snapshot(agent.machine)
    ran = agent.machine.run("check", "--agent", agent.name, "--yes", "--json")
    assert ran.returncode == 0, ran

    # The names of tools are cut to fit, so the fixture's own record says which server each process is.
    starts = re.findall(r"(?m)^(\S+) start (\d+)$", (agent.machine.home / "events").read_text())
    mark_of = {int(pid): mark for mark, pid in starts}
    servers = json.loads(ran.stdout)["servers"]
    marks = [mark_of[server["pid"]] for server in servers if server["status"] == "connected" and len(server["tools"]) == 1]
    yield same("check connects the servers that are on", marks, enabled_marks(thing for thing in agent.things if thing.kind == "server"))
    yield same("check changes no file", differing(before, snapshot(agent.machine)), [])


def undo_at_once(agent):
    moments = [snapshot(agent.machine)]
    for thing in switched(agent):
        switch(agent, "disable", thing)
        moments.append(snapshot(agent.machine))

    for thing in reversed(switched(agent)):
        undo(agent, thing)
        disabled = moments.pop()
        written = differing(moments[-1], disabled)
        left = differing(moments[-1], snapshot(agent.machine))
        yield f"undo takes back every byte of disabling {thing.name}", bool(written) and not left, f"wrote {written}, left {left}"


def disable_then_undo(agent):
    before = snapshot(agent.machine)
    for thing in switched(agent):
        switch(agent, "disable", thing)
    disabled = snapshot(agent.machine)

    yield from all_agree(agent, "after disable")
    yield from in_another_project(agent)

    # Not every agent rewrites its settings when it runs, but each does when it adds a server.
    agent.add_server(agent.expect("server", "late", "user"))
    rewritten = snapshot(agent.machine)
    for thing in reversed(switched(agent)):
        undo(agent, thing)
    undone = snapshot(agent.machine)

    paths = differing(before, disabled)
    yield same("undo writes only the files that disable wrote", [path for path in differing(rewritten, undone) if path not in paths], [])
    yield only_switches_went_back(*(settings(files, paths) for files in (before, disabled, rewritten, undone)))
    yield from all_agree(agent, "after undo")


def in_another_project(agent):
    marks = agent.converse(project=agent.machine.other_project).marks
    on = enabled_marks(map(agent.thing, ["control", "control-skill"])) + [agent.thing("narrowed").mark]
    off = [thing.mark for thing in agent.things if thing.label in ("Personal", "personal-skill", "whole-server", "whole-skill", "parted-server")]
    yield same("in another project, only what was off for one project is on", [mark for mark in marks if mark in on + off], on)


def only_switches_went_back(before, disabled, rewritten, undone):
    expected = rewritten | {key: before.get(key) for key in differing(before, disabled)}
    wrong = {key: (undone.get(key), expected.get(key)) for key in differing(undone, expected)}
    return "undo keeps what the agent wrote meanwhile", not wrong, f"(got, expected): {wrong}"


def enable(agent):
    """Also what was switched off without plugdeck."""
    for thing in switched(agent):
        switch(agent, "disable", thing)
    for thing in [*switched(agent), agent.thing("dormant")]:
        switch(agent, "enable", thing)

    yield from all_agree(agent, "after enable")


def add_and_remove(agent):
    machine = agent.machine
    server = agent.expect("server", "added", "user")
    machine.output(machine.plugdeck, "mcp", "add", "--agent", agent.name, server.name, "--", *server.command)
    yield from all_agree(agent, "after mcp add", calling=server)

    machine.output(machine.plugdeck, "mcp", "remove", "--agent", agent.name, server.name)
    agent.things.remove(server)
    yield from all_agree(agent, "after mcp remove")


def switched(agent):
    return [thing for thing in agent.things if thing.label in SWITCHED]


def switch(agent, verb, thing):
    kind = [] if thing.kind == "plugin" else [f"--{thing.kind}"]
    scope = ["--scope", "project"] if thing.label == "narrowed" else []
    agent.machine.output(agent.machine.plugdeck, verb, "--agent", agent.name, *kind, *scope, thing.name)
    thing.is_switched_on = verb == "enable"


def undo(agent, thing):
    """Takes back the disabling of that thing, which must be the last change."""
    agent.machine.output(agent.machine.plugdeck, "undo")
    thing.is_switched_on = True


# Each series starts with a new home folder.
SERIES = [
    [furnish, check, undo_at_once, disable_then_undo, enable, add_and_remove, link, deliver, adopt],
    [whole_and_fitted, asleep_until_called],
    [differs_by_project],
    [takes_every_form],
]
