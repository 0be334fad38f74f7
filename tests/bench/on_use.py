"""Twenty real servers, started by each agent itself or on use by plugdeck."""

import subprocess
import time

from clients import HELLO, INITIALIZED, Stdio
from figures import in_turns, milliseconds, proportional_mib, show, target, tree_of
from sandbox import Sandbox, stop

AGENTS = 4
COPIES_OF_EACH = 5

# Each kind's harmless call.
CALLS = {"memory": ("read_graph", {}), "time": ("get_current_time", {"timezone": "UTC"})}

# A process that has just started is still growing.
SETTLE_SECONDS = 3


class RealServers(Sandbox):
    def __init__(self, build, peers):
        super().__init__(build)
        programs = peers / "interop/node_modules/.bin"
        kinds = {
            "everything": [programs / "mcp-server-everything"],
            "filesystem": [programs / "mcp-server-filesystem", self.home],
            "memory": [programs / "mcp-server-memory"],
            "time": [peers / "mcp-2.4.1/bin/mcp-server-time"],
        }
        self.commands = {f"{kind}{number}": command for kind, command in kinds.items() for number in range(COPIES_OF_EACH)}
        for name, command in self.commands.items():
            self.local(name, *command)

    def linked_agent(self):
        agent = Stdio(self, self.plugdeck, "serve", "--agent", "codex").greet()
        agent.listed = agent.request("tools/list", {})["tools"]
        return agent

    def direct_agent(self):
        """It starts all its servers at once, and asks each for its tools."""
        clients = [Stdio(self, *command) for command in self.commands.values()]
        for client in clients:
            client.ask("initialize", HELLO)
        for client in clients:
            client.answer()
            client.notify(INITIALIZED)
            client.ask("tools/list", {})
        return sum(len(client.answer()["tools"]) for client in clients)

    def running(self):
        return [server["id"] for server in self.json("list")["servers"] if server["instances"]]

    def end_all(self):
        for process in self.started:
            process.stdin.close()
        while self.started:
            process = self.started.pop()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                stop(process)


def call(client, kind, prefix=""):
    tool, arguments = CALLS[kind]
    result = client.request("tools/call", {"name": prefix + tool, "arguments": arguments})
    assert result["content"] and not result.get("isError"), result


def measure(build, peers):
    with RealServers(build, peers) as box:
        whole = len(box.linked_agent().listed)
        box.end_all()

        first_list(box, whole)
        for kind in CALLS:
            first_call(box, kind)
        memory(box)


def first_list(box, whole):
    def remembered():
        agents = []
        took = milliseconds(lambda: agents.append(box.linked_agent()))
        assert len(agents[0].listed) == whole and not box.running()
        box.end_all()
        return took

    def direct():
        took = milliseconds(box.direct_agent)
        box.end_all()
        return took

    took = in_turns(7, plugdeck=remembered, starting_them=direct)
    show(f"The first whole list, {whole} tools of {len(box.commands)} real servers, none running", "ms", took)
    target("times faster than starting them", took["starting_them"] / took["plugdeck"], at_least=100)


def first_call(box, kind):
    def sleeping():
        agent = box.linked_agent()
        took = milliseconds(lambda: call(agent, kind, f"{kind}0__"))
        box.end_all()
        return took

    def bare():
        took = milliseconds(lambda: call(Stdio(box, *box.commands[f"{kind}0"]).greet(), kind))
        box.end_all()
        return took

    took = in_turns(15, plugdeck=sleeping, bare_start=bare)
    show(f"The first call to a sleeping {kind} server", "ms", took)
    target("times its bare start", took["plugdeck"] / took["bare_start"], at_most=1.1)


def memory(box):
    def of_all(*more):
        time.sleep(SETTLE_SECONDS)
        roots = [process.pid for process in box.started] + list(more)
        mib = proportional_mib(pid for root in roots for pid in tree_of(root))
        box.end_all()
        return mib

    for agent in [box.linked_agent() for _ in range(AGENTS)]:
        for kind in CALLS:
            call(agent, kind, f"{kind}0__")
    assert len(box.running()) == len(CALLS)
    shared = of_all(box.json("list")["supervisorPid"])

    for _ in range(AGENTS):
        box.direct_agent()
    separate = of_all()

    show(f"Memory of {AGENTS} agents, with {len(CALLS)} servers in use (PSS)", "MiB", {"plugdeck": shared, "each_its_own": separate})
    target("times less", separate / shared, at_least=20)
