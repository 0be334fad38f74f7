"""Uses the Windows build under Wine, in a throwaway Wine prefix."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from sandbox import Sandbox, wait_until


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class WineSandbox(Sandbox):
    def __init__(self, programs):
        super().__init__(programs)
        self.program = str(Path(programs) / "plugdeck.exe")
        self.env = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "WINEPREFIX": str(self.home / "wine"),
            "WINEDEBUG": "-all",
            "WINEPATH": windows_path(programs),
            "PLUGDECK_WORKSPACE": windows_path(self.workspace),
        }

        # Wine's own processes would otherwise inherit the first command's pipes.
        (self.home / "wine").mkdir()
        self.wine("wineserver", "--persistent")
        self.wine("wineboot", "--init")

    def __exit__(self, *error):
        self.wine("wineserver", "--kill")
        self.wine("wineserver", "--wait")
        super().__exit__(*error)

    def wine(self, *command):
        subprocess.run(command, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=300)

    def run(self, *arguments, stdin=""):
        command = ["wine", self.program, *arguments]
        return subprocess.run(command, env=self.env, cwd=self.home, input=stdin, capture_output=True, text=True, timeout=120)

    def serve(self):
        agent = self.start("wine", self.program, "serve", stdout=subprocess.PIPE)
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        request(agent, "initialize", hello)
        return agent

    def processes(self, program):
        """The Linux ids of that program's processes in this prefix, with their command lines."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                words = (folder / "cmdline").read_text().split("\0")
                if words[0].endswith(program) and self.env["WINEPREFIX"] in (folder / "environ").read_text():
                    found[int(folder.name)] = words
            except OSError:
                pass
        return found

    def servers(self):
        return self.processes("windows-server.exe")

    def release(self, name, version):
        server = {"command": "windows-server", "args": [version], "cwd": "${CLAUDE_PLUGIN_ROOT}"}
        self.write(f"../{name}/.claude-plugin/plugin.json", {"name": name, "version": version, "mcpServers": {name: server}})

    def status(self, server):
        return next((row["status"] for row in self.json("list")["servers"] if row["id"] == server), None)

    def about(self, server):
        ran = self.run("call", f"mcp__{server}__about", "--yes")
        return ran.stdout.strip() or ran.stderr


def request(agent, method, params):
    agent.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
    agent.stdin.flush()
    return next(message for message in map(json.loads, agent.stdout) if "id" in message)


def ends(condition):
    try:
        return wait_until("", condition, pause=0.2)
    except AssertionError:
        return False


def commands(sandbox):
    sandbox.release("kit", "1.0.0")
    ran = sandbox.run("install", ".\\kit", "--yes")
    yield "installs a folder", ran.returncode == 0, ran
    yield "lists its server", sandbox.status("kit") == "declared", sandbox.json("list")

    ran = sandbox.run("check")
    yield "connects it", ran.returncode == 0, ran
    yield "leaves neither it nor the child that it started first", not sandbox.servers(), sandbox.servers()

    ran = sandbox.run("secret", "set", "kit", "TOKEN", stdin="x" * 5000)
    yield "stores a long secret in the keychain", "keychain" in ran.stdout, ran
    about = sandbox.about("kit")
    yield "calls a tool, whose server has that secret whole", about == "1.0.0 5000", about
    sandbox.run("secret", "remove", "kit")

    (sandbox.home / "shim.cmd").write_text("@windows-server.exe %*\r\n")
    sandbox.run("mcp", "add", "shim", "--", windows_path(sandbox.home / "shim.cmd"), "shimmed")
    about = sandbox.about("shim")
    yield "starts a server through a .cmd", about == "shimmed 0", about
    sandbox.run("mcp", "remove", "shim")


def running(sandbox):
    agent = sandbox.serve()
    answer = request(agent, "tools/call", {"name": "mcp__kit__about"})
    yield "serves an agent", "1.0.0" in json.dumps(answer), answer
    yield "shows its server to another command", sandbox.status("kit") == "connected", sandbox.json("list")

    sandbox.release("kit", "2.0.0")
    ran = sandbox.run("update", "kit", "--yes")
    yield "updates the plugin while its server runs in its folder", ran.returncode == 0, ran
    about = sandbox.about("kit")
    yield "runs the new release", about == "2.0.0 0", about

    ran = sandbox.run("rollback", "kit")
    yield "rolls it back", sandbox.about("kit") == "1.0.0 0", ran

    sentinel = sandbox.workspace / "plugins/kit/.disabled"
    sentinel.touch()
    yield "notices a sentinel, and ends the server", ends(lambda: not sandbox.servers()), sandbox.servers()
    sentinel.unlink()
    yield "starts it again without one", ends(lambda: len(sandbox.servers()) == 2), sandbox.servers()

    agent.stdin.close()
    is_over = ends(lambda: not sandbox.servers() and not sandbox.processes("plugdeck.exe"))
    yield "leaves nothing when the agent goes", is_over, sandbox.processes(".exe")


def killed(sandbox):
    agent = sandbox.serve()
    request(agent, "tools/call", {"name": "mcp__kit__about"})
    yield "runs the server and its child", len(sandbox.servers()) == 2, sandbox.servers()

    for signal_number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in sandbox.processes("plugdeck.exe"):
            os.kill(pid, signal_number)
    yield "leaves nothing when it is killed", ends(lambda: not sandbox.servers()), sandbox.servers()

    sandbox.serve()
    wait_until("it runs again", sandbox.servers)
    ran = sandbox.run("remove", "kit", "--yes")
    yield "removes a running plugin", ran.returncode == 0 and not sandbox.servers(), ran


outcomes = []
with WineSandbox(sys.argv[1]) as sandbox:
    for part in (commands, running, killed):
        for what, held, details in part(sandbox):
            print(f"{'ok  ' if held else 'FAIL'} {what}" + ("" if held else f"\n     {details}"), flush=True)
            outcomes.append(bool(held))
print(f"windows: {outcomes.count(True)} passed, {outcomes.count(False)} failed")
sys.exit(0 if all(outcomes) else 1)
