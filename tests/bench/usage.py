"""What counting calls costs, and how soon the counts are on the screen."""

import json
import random
import time
from statistics import median

from figures import in_turns, milliseconds, show, target
from managers import Bench
from sandbox import wait_until
from terminal import Terminal

CALLS = 1_000_000
DAYS = 90
AGENTS = ["claude-code", "codex", "gemini-cli", "copilot", "opencode"]
SERVERS, TOOLS = 15, 20


def measure(build, peers):
    recording(build, peers)
    opening(build, peers)


def recording(build, peers):
    """The mean of a long run, so that the writes in the background count too."""
    with Bench(build, peers, 1) as on, Bench(build, peers, 1) as off:
        off.write("plugdeck.json", {"recordUsage": False})

        def calling(box):
            client = box.plugdeck_stdio()
            tool = client.tools()[0]
            return lambda: milliseconds(lambda: [client.call(tool) for _ in range(1000)]) / 1000

        took = in_turns(31, recorded=calling(on), not_recorded=calling(off))
        assert [box.json("usage")["tools"][0]["calls"] for box in (on, off)] == [31_000, 0]
    show("One call over stdio and the socket", "ms", took)
    target("times a call that is not recorded", took["recorded"] / took["not_recorded"], at_most=1.1)


def opening(build, peers):
    with Bench(build, peers, SERVERS, [str(TOOLS)]) as box:
        tools = box.json("tools")["tools"]
        box.run("call", tools[0]["name"])
        [record] = box.home.glob(".local/state/plugdeck/usage/*.jsonl")
        write_calls(record, tools)
        assert sum(tool["calls"] for tool in box.json("usage", "--days", str(DAYS))["tools"]) == CALLS

        terminal = Terminal(box, box.plugdeck)
        terminal.expect("", "p0000")
        wait_until("all connect", lambda: terminal.drain() or len(box.json("tools")["tools"]) == len(tools))

        def open_and_close():
            terminal.drain()
            took = milliseconds(lambda: terminal.expect("w", "claude-code"))
            terminal.expect("w", "STATUS")
            return took

        took = median(open_and_close() for _ in range(15))
        show(f"The usage view, with a million calls in {record.stat().st_size / 2**20:.1f} MiB", "ms", {"plugdeck": took})
        target("milliseconds", took, at_most=100)


def write_calls(record, tools):
    """Spread evenly over every tool, agent and day, and as large as a record gets before it is merged again."""
    rng = random.Random(1)
    today, now = int(time.time() // 86400), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    users = [(tool["server"], tool["tool"], agent) for tool in tools for agent in AGENTS]

    def line(user, days):
        server, tool, agent = user
        return "\n" + json.dumps({"server": server, "tool": tool, "agent": agent, "lastUsed": now, "days": days}, separators=(",", ":"))

    appended = [line(rng.choice(users), [[today, 1, 0]]) for _ in range(16_000)]
    counts = {user: [0] * DAYS for user in users}
    for _ in range(CALLS - len(appended)):
        counts[rng.choice(users)][rng.randrange(DAYS)] += 1

    merged = "".join(line(user, [[today - ago, calls, 0] for ago, calls in enumerate(days)]) for user, days in counts.items())
    header = json.dumps({"version": 1, "since": now, "mergedBytes": len(merged)})
    record.write_text(header + merged + "".join(appended))
