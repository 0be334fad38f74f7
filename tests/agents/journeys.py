"""What a user does, in order. The agent is the judge: its own listing, and the request that reaches its model."""

from things import Listed


def same(what, got, expected):
    """Compares two lists, in any order."""
    missing = [item for item in expected if got.count(item) < expected.count(item)]
    extra = [item for item in got if got.count(item) > expected.count(item)]
    return what, not missing and not extra, f"missing {missing}, extra {extra}"


def enabled_marks(things):
    return [thing.mark for thing in things if thing.is_enabled and thing.kind != "plugin"]


def agent_agrees(agent, when, calling=None):
    """Runs the agent, which must have exactly the things that should be on."""
    listing = list(agent.listing())
    expected = [Listed(thing.kind, thing.name, True) for thing in agent.things if thing.is_enabled]
    yield same(f"{when}, its own listing has what is on", [item for item in listing if item.is_enabled], expected)

    conversation = agent.converse(calling)
    yield same(f"{when}, the model gets what is on", conversation.marks, enabled_marks(agent.things))
    if calling:
        held = calling.result in conversation.last_request
        yield f"{when}, the model calls the tool of {calling.name}", held, conversation.last_request[-1000:]


def furnish(agent):
    """Things are added as the agent's users add them. `control` is never switched."""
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

    yield from agent_agrees(agent, "at the start", calling=agent.thing("control"))


ALL = [furnish]
