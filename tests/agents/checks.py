"""What journeys ask of an agent and of plugdeck. `agent.things` is what both must agree with."""

import json
from pathlib import Path

from things import Listed


def same(what, got, expected):
    """Compares two lists, in any order."""
    missing = [item for item in expected if got.count(item) < expected.count(item)]
    extra = [item for item in got if got.count(item) > expected.count(item)]
    return what, not missing and not extra, f"missing {missing}, extra {extra}"


def enabled_marks(things):
    return [thing.mark for thing in things if thing.is_enabled and thing.kind != "plugin"]


def all_agree(agent, when, calling=None):
    """Runs the agent. Its listing, its model and plugdeck must have exactly the things that should be on."""
    # plugdeck goes first, since the agent may tidy its files.
    items = plugdeck_items(agent)

    listing = list(agent.listing())
    expected = [Listed(thing.kind, thing.name, True) for thing in agent.things if thing.is_enabled]
    yield same(f"{when}, its own listing has what is on", [item for item in listing if item.is_enabled], expected)

    # Agents leave out some of what is off, such as the parts of a plugin. plugdeck never does.
    named = {(item.kind, item.name) for item in listing}
    left_out = [Listed(thing.kind, thing.name, False) for thing in agent.things if (thing.kind, thing.name) not in named]
    listed = [Listed(item["kind"], item["name"], item["enabled"]) for item in items]
    yield same(f"{when}, plugdeck lists the same", listed, listing + left_out)

    conversation = agent.converse(calling)
    yield same(f"{when}, the model gets what is on", conversation.marks, enabled_marks(agent.things))
    if calling:
        held = calling.result in conversation.last_request
        yield f"{when}, the model calls the tool of {calling.name}", held, conversation.last_request[-1000:]


def plugdeck_items(agent):
    """The agent's part of `agent list --json`, with a `kind` added to each item."""
    machine = agent.machine
    agents = json.loads(machine.output(machine.plugdeck, "agent", "list", "--json"))["agents"]
    [found] = [found for found in agents if found["name"] == agent.name]
    return [item | {"kind": kind} for kind in ("plugin", "server", "skill") for item in found[f"{kind}s"]]


def origins_are_right(agent):
    items = plugdeck_items(agent)
    got = [(item["name"], item["scope"], item["plugin"]) for item in items]
    expected = [(thing.name, thing.scope, thing.plugin and thing.plugin.name) for thing in agent.things]
    yield same("plugdeck knows each one's scope and plugin", got, expected)

    absent = [item for item in items if not Path(item["file"]).exists()]
    yield "plugdeck names a real file for each", not absent, absent
