"""plugdeck as the client of real servers, and as the server of the official SDKs' clients."""

import json
import shutil
import subprocess
from pathlib import Path

from sandbox import Sandbox, await_port, free_port

HERE = Path(__file__).parent


def node_script(peers, name):
    """Node looks for packages beside a script."""
    return shutil.copy(HERE / name, peers / "interop")


def add_reference_servers(sandbox, peers):
    programs = peers / "interop/node_modules/.bin"
    (sandbox.home / "note.txt").write_text("olá")
    sandbox.local("everything", programs / "mcp-server-everything")
    sandbox.local("filesystem", programs / "mcp-server-filesystem", sandbox.home)
    sandbox.local("memory", f"MEMORY_FILE_PATH={sandbox.home}/memory.jsonl", programs / "mcp-server-memory")
    sandbox.local("time", peers / "mcp-2.4.1/bin/mcp-server-time")
    return [
        ("mcp__everything__get-sum", {"a": 2, "b": 40}, "42"),
        ("mcp__filesystem__read_text_file", {"path": str(sandbox.home / "note.txt")}, "olá"),
        ("mcp__memory__create_entities", {"entities": [{"name": "Ada", "entityType": "person", "observations": []}]}, "entities"),
        ("mcp__memory__read_graph", {}, "Ada"),
        ("mcp__time__convert_time", {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}, "21:00"),
    ]


def servers(build, peers):
    with Sandbox(build) as sandbox:
        calls = add_reference_servers(sandbox, peers)
        expected = {"everything": "2025-11-25", "filesystem": "2025-11-25", "memory": "2025-11-25", "time": "2026-07-28"}

        def remote(name, protocol, kind, *command):
            port = free_port()
            sandbox.start(*command, env={"PORT": str(port)})
            await_port(port)
            sandbox.plugin(name, {"type": kind, "url": f"http://127.0.0.1:{port}/{'sse' if kind == 'sse' else 'mcp'}"})
            expected[name] = protocol

        sandbox.local("typescript", "node", node_script(peers, "server.mjs"))
        expected["typescript"] = "2026-07-28"
        everything = peers / "interop/node_modules/.bin/mcp-server-everything"
        remote("everything-http", "2025-11-25", "streamable-http", everything, "streamableHttp")
        remote("everything-sse", "2025-11-25", "sse", everything, "sse")
        for version, protocol in [("2.4.1", "2026-07-28"), ("1.9.4", "2025-03-26"), ("1.6.0", "2024-11-05")]:
            name, server = f"py{version.replace('.', '')}", [peers / f"mcp-{version}/bin/python", HERE / "server.py"]
            sandbox.local(name, *server, "stdio")
            expected[name] = protocol
            remote(f"{name}-sse", min(protocol, "2025-11-25"), "sse", *server, "sse")
            if version != "1.6.0":
                remote(f"{name}-http", protocol, "streamable-http", *server, "streamable-http")

        for server in sandbox.json("check", "--timeout", "90")["servers"]:
            protocol = expected.pop(server["id"])
            held = server["status"] == "connected" and server["protocol"] == protocol and len(server["tools"]) > 0
            yield f"{server['id']} lists its tools over {server['transport']} in {protocol}", held, server
            if server["id"].startswith(("py", "typescript")):
                calls.append((f"mcp__{server['id']}__greet", {}, "hello"))
        assert not expected, expected
        # This version's HTTP server crashes when any client ends a session, so the call gets a new one.
        remote("py194-http", "2025-03-26", "streamable-http", peers / "mcp-1.9.4/bin/python", HERE / "server.py", "streamable-http")
        calls += [(f"mcp__everything-{kind}__echo", {"message": "olá"}, "olá") for kind in ("http", "sse")]
        for tool, arguments, words in calls:
            ran = sandbox.run("call", tool, json.dumps(arguments))
            yield f"call {tool}", ran.returncode == 0 and words in ran.stdout, ran


def sdk_clients(build, peers):
    with Sandbox(build) as sandbox:
        calls = add_reference_servers(sandbox, peers)
        port = free_port()
        sandbox.start(sandbox.plugdeck, "serve", "--http", port)
        await_port(port)
        connected = sandbox.run("connect", "everything", "filesystem", "memory", "time")
        assert connected.returncode == 0, connected
        clients = {
            "TypeScript": ["node", node_script(peers, "client.mjs")],
            "Python": [peers / "mcp-2.4.1/bin/python", HERE / "client.py"],
        }
        for sdk, command in clients.items():
            for transport in ("stdio", f"http://127.0.0.1:{port}/mcp"):
                for protocol in ("2025-11-25", "2026-07-28"):
                    arguments = [transport, protocol, json.dumps([call[:2] for call in calls])]
                    ran = subprocess.run([*command, *arguments], env=sandbox.env, capture_output=True, text=True, timeout=120)
                    seen = json.loads(ran.stdout) if ran.returncode == 0 else {}
                    held = (
                        seen.get("protocol") == protocol
                        and all(tool in seen["tools"] for tool, _, _ in calls)
                        and all(words in json.dumps(result, ensure_ascii=False) and not result.get("isError") for (_, _, words), result in zip(calls, seen["results"], strict=True))
                        and seen["prompts"] > 0
                        and seen["resources"] > 0
                    )
                    yield f"the {sdk} SDK lists and calls over {transport.split(':')[0]} in {protocol}", held, ran.stderr[-1500:] or str(seen)[:1500]


def skills(build, peers):
    with Sandbox(build) as sandbox:
        sandbox.write("plugins/notes/.claude-plugin/plugin.json", {"name": "notes"})
        folder = sandbox.workspace / "plugins/notes/skills/jot"
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_bytes("---\r\nname: jot\r\ndescription: Olá.\r\n---\r\n".encode())
        (folder / "logo.png").write_bytes(bytes(range(256)))

        files = [{"uri": f"skill://plugdeck/notes/jot/{name}", "matches": True} for name in ("SKILL.md", "logo.png")]
        expected = {"extensions": ["io.modelcontextprotocol/skills"], "files": files}
        for mode in ("auto", "legacy"):
            command = ["node", node_script(peers, "skills.mjs"), mode]
            ran = subprocess.run(command, env=sandbox.env, capture_output=True, text=True, timeout=120)
            held = ran.returncode == 0 and json.loads(ran.stdout) == expected
            yield f"the TypeScript SDK ({mode}) reads a skill, and its digests match", held, ran


def task_tool(build, peers):
    with Sandbox(build) as sandbox:
        sandbox.local("everything", peers / "interop/node_modules/.bin/mcp-server-everything")
        ran = sandbox.run("call", "mcp__everything__simulate-research-query", json.dumps({"topic": "tides"}))
        yield "a reference tool that runs only as a task gives its result", ran.returncode == 0 and "tides" in ran.stdout, ran
