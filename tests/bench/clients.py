"""The smallest MCP clients that will do, so that they add the same little to every contender."""

import json
import socket
import subprocess

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}


class Client:
    last_id = 0

    def ask(self, method, params):
        self.last_id += 1
        self.send({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})

    def request(self, method, params):
        self.ask(method, params)
        return self.answer()

    def greet(self):
        self.request("initialize", HELLO)
        self.notify(INITIALIZED)
        return self

    def tools(self):
        """The names of the benchmark server's tools, without any that the manager adds."""
        names, params = [], {}
        while True:
            page = self.request("tools/list", params)
            names += [tool["name"] for tool in page["tools"] if "echo" in tool["name"]]
            if not page.get("nextCursor"):
                return names
            params = {"cursor": page["nextCursor"]}

    def try_call(self, tool):
        return self.request("tools/call", {"name": tool, "arguments": {}}).get("content") == [{"type": "text", "text": "pong"}]

    def call(self, tool):
        assert self.try_call(tool)


class Stdio(Client):
    def __init__(self, sandbox, *command):
        self.process = sandbox.start(*command, stdout=subprocess.PIPE)

    def send(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    notify = send

    def answer(self):
        while (message := json.loads(self.process.stdout.readline())).get("id") != self.last_id:
            pass
        return message.get("result", message)


class Http(Client):
    def __init__(self, port, path):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")
        self.head = (
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAuthorization: Bearer interop\r\n"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
        )

    def send(self, message):
        body = json.dumps(message)
        self.socket.sendall(f"{self.head}Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def notify(self, message):
        self.send(message)
        self.body()

    def body(self):
        self.reader.readline()
        headers = {name.lower(): value for name, value in (line.decode().strip().split(": ", 1) for line in iter(self.reader.readline, b"\r\n"))}
        if "mcp-session-id" in headers and "Mcp-Session-Id" not in self.head:
            self.head += f"Mcp-Session-Id: {headers['mcp-session-id']}\r\nMcp-Protocol-Version: 2025-11-25\r\n"
        if "transfer-encoding" not in headers:
            return self.reader.read(int(headers.get("content-length", 0)))
        body = b""
        while size := int(self.reader.readline(), 16):
            body += self.reader.read(size + 2)[:-2]
        self.reader.readline()
        return body

    def answer(self):
        return json.loads(self.body().rsplit(b"data: ", 1)[-1])["result"]
