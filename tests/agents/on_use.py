"""A linked agent gets every tool with no server running, and its call wakes one."""

from dataclasses import replace

from checks import same
from things import Thing


def asleep_until_called(agent):
    machine = agent.machine
    servers = [Thing("server", name, name, "user") for name in ("wanted", "unused")]
    wanted = servers[0]
    for server in servers:
        machine.plugin(server.name, {"type": "stdio", **server.entry})
    machine.output(machine.plugdeck, "agent", "link", agent.name, "--yes")

    # The first conversation in a project runs what has never run there.
    first = agent.converse()
    events = machine.home / "events"
    events.write_text("")

    def starts():
        return [line.split()[0] for line in events.read_text().splitlines() if line.split()[1] == "start"]

    second = agent.converse()
    has_all = second.marks == sorted(server.mark for server in servers) and sorted(second.tools) == sorted(first.tools)
    yield "from memory, the model gets every tool", has_all, (first.tools, second.tools)
    yield same("and no server starts", starts(), [])

    third = agent.converse(replace(wanted, name="plugdeck"))
    yield "the model's call is answered", wanted.result in third.last_request, third.last_request[-1000:]
    yield same("by the one server that it has woken", starts(), [wanted.mark])
