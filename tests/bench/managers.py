"""The same servers, declared for each manager and started through it."""

import json
import urllib.error
import urllib.request

from clients import HELLO, INITIALIZED, Http, Stdio
from sandbox import Sandbox, free_port, is_listening, wait_until

POLL_SECONDS = 0.001


class Bench(Sandbox):
    def __init__(self, build, peers, servers, arguments=()):
        super().__init__(build)
        self.peers, self.server, self.port = peers, str(peers / "bench-server"), free_port()
        self.env |= {"PATH": f"{peers}:{self.env['PATH']}", "MCPORTER_LOG_LEVEL": "error"}
        self.names = [f"p{number:04}" for number in range(servers)]
        for name in self.names:
            self.plugin(name, {"type": "stdio", "command": "bench-server", "args": list(arguments)})
        self.config = self.workspace / "peers.json"
        self.write(self.config, {"mcpServers": {name: {"command": self.server, "args": []} for name in self.names}})
        backends = "".join(f'[[backends]]\nname = "{name}"\ntransport = "stdio"\ncommand = "{self.server}"\n' for name in self.names)
        listen = f'[proxy]\nname = "bench"\n[proxy.listen]\nhost = "127.0.0.1"\nport = {self.port}\n'
        (self.home / "proxy.toml").write_text(f'{listen}[observability]\nlog_level = "error"\n{backends}')

    def node_peer(self, name):
        return self.peers / "bench/node_modules/.bin" / name

    def await_tools(self, client):
        wait_until("every tool is listed", lambda: len(client.tools()) == len(self.names), POLL_SECONDS)
        return client

    def over_http(self, path, *command):
        self.start(*command)
        wait_until("it listens", lambda: is_listening(self.port), POLL_SECONDS)
        return self.await_tools(Http(self.port, path).greet())

    def plugdeck_http(self):
        return self.over_http("/mcp", self.plugdeck, "serve", "--http", str(self.port))

    def plugdeck_stdio(self):
        return self.await_tools(Stdio(self, self.plugdeck, "serve").greet())

    def mcp_proxy(self):
        return self.over_http("/", self.peers / "mcp-proxy/bin/mcp-proxy", "--config", self.home / "proxy.toml")

    def mcp_hub(self):
        def connected():
            try:
                with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/api/servers") as response:
                    return sum(bool(server["capabilities"]["tools"]) for server in json.load(response)["servers"])
            except urllib.error.URLError:  # It refuses, and then answers 500, while it starts.
                return 0

        self.start(self.node_peer("mcp-hub"), "--port", self.port, "--config", self.config)
        wait_until("every tool is listed", lambda: connected() == len(self.names), 0.01)

    def mcporter(self):
        """Its bridge needs its daemon, which runs in the foreground here so that it ends with the sandbox."""
        servers = {name: {"command": self.server, "args": [], "lifecycle": "keep-alive"} for name in self.names}
        self.write(self.config, {"mcpServers": servers, "imports": []})
        command = [self.node_peer("mcporter"), "--config", self.config]
        self.start(*command, "daemon", "start", "--foreground")
        wait_until("its daemon listens", lambda: any(self.home.rglob("*.sock")))
        return self.await_tools(Stdio(self, *command, "serve").greet())

    def bare_script(self):
        clients = [Stdio(self, self.server) for _ in self.names]
        for client in clients:
            client.ask("initialize", HELLO)
        for client in clients:
            client.answer()
            client.notify(INITIALIZED)
            client.ask("tools/list", {})
        assert all(client.answer()["tools"] for client in clients)
