"""A temporary home and workspace in which plugdeck and its peers run."""

import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"


class Sandbox:
    def __init__(self, build):
        self.folder = tempfile.TemporaryDirectory()
        self.home = Path(self.folder.name)
        self.workspace = self.home / "agent"
        (self.workspace / "plugins").mkdir(parents=True)
        self.plugdeck = str(Path(build) / "plugdeck")
        self.started = []
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{build}:{build}/examples:{os.environ['PATH']}",
            "PLUGDECK_WORKSPACE": str(self.workspace),
            "PLUGDECK_RUNTIME_DIR": str(self.home / "run"),
            "PLUGDECK_CREDENTIALS": "file",
            "PLUGDECK_TOKEN": "interop",
            "BROWSER": "fixture browse",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.started):
            stop(process)
        self.folder.cleanup()

    def write(self, name, value):
        path = self.workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(value))

    def plugin(self, name, entry):
        self.write(f"plugins/{name}/plugin.json", {"$schema": f"{SCHEMAS}/plugin.schema.json", "name": name})
        self.write(f"plugins/{name}/mcp.json", {"$schema": f"{SCHEMAS}/mcp.schema.json", "mcpServers": {name: entry}})

    def local(self, name, program, *arguments):
        """A plugin's command is a bare name, so `env` starts a program that is not on the search path."""
        self.plugin(name, {"type": "stdio", "command": "env", "args": [str(program), *map(str, arguments)]})

    def run(self, *arguments, stdin=""):
        return subprocess.run([self.plugdeck, *arguments], env=self.env, input=stdin, capture_output=True, text=True, timeout=120)

    def json(self, *arguments):
        ran = self.run(*arguments, "--json")
        assert ran.stdout, ran.stderr
        return json.loads(ran.stdout)

    def start(self, *command, env=(), **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **streams}
        process = subprocess.Popen(list(map(str, command)), env=self.env | dict(env), cwd=self.home, start_new_session=True, **streams)
        self.started.append(process)
        return process


def stop(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(what, condition, pause=0.02):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(pause)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def await_port(port):
    wait_until(f"port {port} listens", lambda: is_listening(port))
