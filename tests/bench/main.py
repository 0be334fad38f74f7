"""Measures, and prints each figure beside its target. A missed target is a result, so it is not an error."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import median, quantiles

import agent_files
import on_use
import usage
from figures import cpu_seconds, in_turns, milliseconds, resident_mib, show, target, watchdog_of
from managers import Bench
from sandbox import wait_until
from terminal import Terminal

BUILD, PEERS, CHOSEN = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
ROUNDS = 7
IDLE_SECONDS = 60

# The screen sets up its watches after the first frame.
SETTLE_SECONDS = 2


def bench(servers, *arguments):
    return Bench(BUILD, PEERS, servers, arguments)


def first_frame(box, *command, words=("p0000",)):
    start = time.perf_counter()
    terminal = Terminal(box, *command)
    terminal.expect("", *words)
    elapsed = (time.perf_counter() - start) * 1000
    os.killpg(terminal.process.pid, signal.SIGTERM)
    terminal.finish()
    return elapsed


def printing(box, expected, *command):
    def run():
        assert expected.encode() in subprocess.run(command, env=box.env, capture_output=True, check=True).stdout

    return lambda: milliseconds(run)


def idle(state, terminal):
    pid = terminal.process.pid
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    drawn = terminal.read(0)
    print(f"The screen idle for {IDLE_SECONDS} s {state}: {len(drawn)} bytes drawn")
    target("percent of a core", (cpu_seconds(pid) - before) / IDLE_SECONDS * 100, at_most=0.2)


def connecting(servers, manager):
    with bench(servers) as box:
        return milliseconds(lambda: manager(box)), resident_mib(box.started[0].pid)


def frame():
    with bench(200) as box:
        inspector = [box.node_peer("mcp-inspector"), "--tui", "--config", box.config]
        took = in_turns(ROUNDS, plugdeck=lambda: first_frame(box, box.plugdeck), inspector=lambda: first_frame(box, *inspector))
    show("First frame, 200 plugins", "ms", took)
    target("times faster than Inspector", took["inspector"] / took["plugdeck"], at_least=30)
    target("milliseconds", took["plugdeck"], at_most=50)


def agents():
    with bench(200) as alone, bench(200) as beside, bench(200) as inside:
        agent_files.write(beside.home, plugins=0)
        agent_files.write(inside.home, plugins=200)
        listed = inside.json("agent", "list")["agents"]
        assert len(listed) == 5 and sum(len(agent["plugins"]) for agent in listed) == 200

        def opening(box, *words):
            return lambda: first_frame(box, box.plugdeck, "--no-connect", words=("p0000", *words))

        took = in_turns(
            ROUNDS * 3,
            workspace_alone=opening(alone),
            five_agents=opening(beside, "agents"),
            with_200_more_plugins=opening(inside, "agents"),
        )
        show("First frame, 200 plugins and a 10 MB .claude.json", "ms", took)
        target("times the workspace alone", took["five_agents"] / took["workspace_alone"], at_most=3)
        target("the same, with 200 more in the agents", took["with_200_more_plugins"] / took["workspace_alone"], at_most=3)

        terminal = Terminal(inside, inside.plugdeck, "--no-connect")
        terminal.expect("", "agents")
        time.sleep(SETTLE_SECONDS)
        terminal.drain()
        idle("with those agents", terminal)


def listing():
    with bench(200) as box:
        install = "import sys, mcptoon.plugin as p; [p.install_plugin(folder, sync_agents=False) for folder in sys.argv[1:]]"
        subprocess.run([PEERS / "mcptoon/bin/python", "-c", install, *box.workspace.glob("plugins/*")], env=box.env, check=True)
        took = in_turns(
            ROUNDS * 3,
            plugdeck=printing(box, "p0199", box.plugdeck, "list"),
            mcptoon=printing(box, "p0199", PEERS / "mcptoon/bin/mcptoon", "plugin", "list"),
            cat=printing(box, "p0199", "cat", *map(str, box.workspace.glob("plugins/*/*.json"))),
        )
    show("List 200 plugins", "ms", took)
    target("times faster than mcptoon", took["mcptoon"] / took["plugdeck"], at_least=15)
    target("times cat", took["plugdeck"] / took["cat"], at_most=3)


def connect():
    managers = {"plugdeck": Bench.plugdeck_http, "script": Bench.bare_script, "mcp_proxy": Bench.mcp_proxy, "mcp_hub": Bench.mcp_hub}
    rounds = [{name: connecting(50, manager) for name, manager in managers.items()} for _ in range(ROUNDS)]
    took, memory = ({name: median(it[name][part] for it in rounds) for name in managers} for part in (0, 1))
    show("50 servers connected, tools listed", "ms", took)
    target("times the bare script", took["plugdeck"] / took["script"], at_most=1.3)
    target("times mcp-proxy", took["plugdeck"] / took["mcp_proxy"], at_most=1)
    with bench(50) as box:
        terminal = Terminal(box, box.plugdeck)
        terminal.expect("", "p0000")
        wait_until("all connect", lambda: terminal.drain() or len(box.json("tools")["tools"]) == 50)
        time.sleep(SETTLE_SECONDS)
        terminal.drain()
        pid = terminal.process.pid
        del memory["script"]
        show("Memory with those 50", "MiB", memory | {"watchdog": resident_mib(watchdog_of(pid))})
        target("times mcp-proxy", memory["plugdeck"] / memory["mcp_proxy"], at_most=1)
        idle("with 50 connected", terminal)


def call():
    for transport, ours, name, theirs in [
        ("HTTP", Bench.plugdeck_http, "mcp_proxy", Bench.mcp_proxy),
        ("stdio and the socket", Bench.plugdeck_stdio, "mcp_proxy", Bench.mcp_proxy),
        ("stdio and the socket", Bench.plugdeck_stdio, "mcporter", Bench.mcporter),
    ]:
        with bench(1) as our_box, bench(1) as their_box:

            def calling(client):
                tool = client.tools()[0]
                return lambda: median(milliseconds(lambda: client.call(tool)) for _ in range(100))

            took = in_turns(ROUNDS * 2, plugdeck=calling(ours(our_box)), **{name: calling(theirs(their_box))})
        show(f"One call over {transport}", "ms", took)
        target("times the peer", took["plugdeck"] / took[name], at_most=1)


def scale():
    with bench(200) as small, bench(2000) as large:
        lists = in_turns(ROUNDS, small=printing(small, "p0199", small.plugdeck, "list"), large=printing(large, "p1999", large.plugdeck, "list"))
        frames = in_turns(ROUNDS, **{name: lambda box=box: first_frame(box, box.plugdeck, "--no-connect") for name, box in (("small", small), ("large", large))})
    rounds = [{"small": connecting(50, Bench.plugdeck_http), "large": connecting(500, Bench.plugdeck_http)} for _ in range(ROUNDS)]
    took, memory = ({size: median(it[size][part] for it in rounds) for size in ("small", "large")} for part in (0, 1))
    for work, unit, figures in ("List 200 and 2,000", "ms", lists), ("First frame, 200 and 2,000", "ms", frames), ("Connect 50 and 500", "ms", took), ("Memory, 50 and 500", "MiB", memory):
        show(work, unit, figures)
        target("times the small size", figures["large"] / figures["small"], at_most=11)


def key_to_frame(work, terminal, keys):
    """Each key is timed to the words that show its effect, or with none to the first byte of the frame."""

    def press(key, words):
        terminal.drain()
        return milliseconds(lambda: terminal.expect(key, words))

    took = [press(key, words) for key, words in keys]
    worst = quantiles(took, n=20)[-1]
    show(work, "ms", {"median": median(took), "95th_percentile": worst})
    target("milliseconds, 95th percentile", worst, at_most=16)
    terminal.press("\x03")
    terminal.finish()


def keys():
    with bench(2000) as box:
        box.write("plugdeck.json", {"servers": {name: {"start": "manual"} for name in box.names[500:]}})
        del box.names[500:]
        for work in "Key to frame, 2,000 plugins and 500 connected", "The same, watching a server flood its log":
            terminal = Terminal(box, box.plugdeck)
            terminal.expect("l", "p0000")
            wait_until("all connect", lambda: terminal.drain() or sum(it["status"] == "connected" for it in box.json("list")["servers"]) == 500)
            key_to_frame(work, terminal, [("?", "Keys"), ("?", "quit")] * 40)
            box.plugin("p0000", {"type": "stdio", "command": "bench-server", "args": ["1", "flood"]})
    with bench(10, "1000") as box:
        box.write("plugdeck.json", {"servers": {name: {"maxTools": 1000} for name in box.names}})
        terminal = Terminal(box, box.plugdeck)
        terminal.expect("", "p0000")
        wait_until("all connect", lambda: terminal.drain() or len(box.json("tools")["tools"]) == 10_000)
        terminal.expect("T", "echo0")
        key_to_frame("Search, a key at 10,000 tools", terminal, [(key, "\x1b") for key in ("p7echo12" + "\x7f" * 8) * 5])


def lifecycle():
    def takeover():
        with bench(50) as box:
            agent = box.plugdeck_stdio()
            tool = agent.tools()[0]
            os.kill(box.json("list")["supervisorPid"], signal.SIGKILL)
            return milliseconds(lambda: wait_until("a call works", lambda: agent.try_call(tool), 0.001))

    def leaving():
        with bench(500) as box:
            agent = box.plugdeck_stdio()
            return milliseconds(lambda: agent.process.communicate())

    took = in_turns(3, takeover=takeover, quit=leaving)
    show("Takeover with 50 servers, and quit with 500", "ms", took)
    target("seconds until calls work again", took["takeover"] / 1000, at_most=2)
    target("seconds to quit", took["quit"] / 1000, at_most=3)


PARTS = {"frame": frame, "agents": agents, "list": listing, "connect": connect, "call": call, "on-use": lambda: on_use.measure(BUILD, PEERS), "usage": lambda: usage.measure(BUILD, PEERS), "scale": scale, "keys": keys, "lifecycle": lifecycle}
for part in CHOSEN or PARTS:
    PARTS[part]()
