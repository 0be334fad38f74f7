"""A mock model on loopback. It speaks the four APIs that the agents use, and keeps what it is sent."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANSWER = "Nothing more to do."


@dataclass(frozen=True)
class Tool:
    name: str
    namespace: str | None = None


@dataclass
class Request:
    tools: list[Tool]
    text: str


class AnthropicMessages:
    path = "/messages"

    def tools(self, declared):
        return [Tool(tool["name"]) for tool in declared]

    def say(self):
        return self.stream({"type": "text", "text": ""}, {"type": "text_delta", "text": ANSWER}, "end_turn")

    def call(self, tool):
        block = {"type": "tool_use", "id": "call", "name": tool.name, "input": {}}
        return self.stream(block, {"type": "input_json_delta", "partial_json": "{}"}, "tool_use")

    def stream(self, block, delta, reason):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": reason, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
        return [
            named_event("message_start", message=message),
            named_event("content_block_start", index=0, content_block=block),
            named_event("content_block_delta", index=0, delta=delta),
            named_event("content_block_stop", index=0),
            named_event("message_delta", delta={"stop_reason": reason}, usage=usage),
            named_event("message_stop"),
        ]


class OpenAiResponses:
    path = "/responses"

    def tools(self, declared):
        plain = [Tool(tool["name"]) for tool in declared if tool["type"] == "function"]
        namespaces = [tool for tool in declared if tool["type"] == "namespace"]
        return plain + [Tool(tool["name"], namespace["name"]) for namespace in namespaces for tool in namespace["tools"]]

    def say(self):
        return self.stream({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]})

    def call(self, tool):
        return self.stream({"type": "function_call", "call_id": "call", "namespace": tool.namespace, "name": tool.name, "arguments": "{}"})

    def stream(self, item):
        return [
            named_event("response.created", response={"id": "response"}),
            named_event("response.output_item.done", item=item),
            named_event("response.completed", response={"id": "response"}),
        ]


class OpenAiChat:
    path = "/chat/completions"

    def tools(self, declared):
        return [Tool(tool["function"]["name"]) for tool in declared]

    def say(self):
        return self.stream({"content": ANSWER}, "stop")

    def call(self, tool):
        call = {"index": 0, "id": "call", "type": "function", "function": {"name": tool.name, "arguments": "{}"}}
        return self.stream({"tool_calls": [call]}, "tool_calls")

    def stream(self, delta, reason):
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
        chunk = {"id": reason, "object": "chat.completion.chunk", "created": 1, "model": "mock", "choices": [choice]}
        return [event(chunk), "data: [DONE]\n\n"]


class GoogleGenerate:
    path = ":streamGenerateContent"

    def tools(self, declared):
        return [Tool(tool["name"]) for group in declared for tool in group.get("functionDeclarations", [])]

    def say(self):
        return self.stream({"text": ANSWER})

    def call(self, tool):
        return self.stream({"functionCall": {"name": tool.name, "args": {}}})

    def stream(self, part):
        return [event({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})]


APIS = [AnthropicMessages(), OpenAiResponses(), OpenAiChat(), GoogleGenerate()]


def event(data):
    return f"data: {json.dumps(data)}\n\n"


def named_event(name, **fields):
    return f"event: {name}\n" + event({"type": name, **fields})


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.begin(None)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def begin(self, wanted):
        """Starts a conversation, whose first answer calls the tool whose name ends in `wanted`."""
        self.wanted = wanted
        self.requests = []

    def answer(self, api, text):
        tools = api.tools(json.loads(text).get("tools") or [])
        # A request without tools is no part of the conversation: it asks for a title, or the like.
        if not tools:
            return api.say()

        self.requests.append(Request(tools, text))
        wanted, self.wanted = self.wanted, None
        matches = [tool for tool in tools if wanted and tool.name.endswith(wanted)]
        return api.call(matches[0]) if matches else api.say()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        path = self.path.partition("?")[0]
        api = next((api for api in APIS if path.endswith(api.path)), None)
        if not api:
            return self.send_error(404)

        body = "".join(self.server.answer(api, text)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
