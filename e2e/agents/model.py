"""A model on loopback that makes the tool calls it is given, in each agent's own API."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
LAST_WORDS = "Done."


@dataclass
class Call:
    tool: str
    # Text is for a tool that takes no JSON, such as a patch.
    arguments: Json | str
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    def __init__(self, calls: list[Call]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls = list(calls)
        self.requests: list[Json] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_call(self, request: Json) -> Call | None:
        """Agents also ask for titles and summaries, and offer no tools then."""
        self.requests.append(request)
        return self.calls.pop(0) if self.calls and request.get("tools") else None

    def all_it_was_told(self) -> str:
        return json.dumps(self.requests)


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call, path = self.server.next_call(request), self.path.split("?")[0]
        call_id = f"call_{len(self.server.requests)}"
        for suffix, api in APIS.items():
            if path.endswith(suffix):
                events = [event(it) for it in api(call, call_id)]
                return self.answer("text/event-stream", "".join(events))
        self.answer("application/json", json.dumps(next(gemini(None, call_id))))

    def answer(self, media_type: str, body: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


def anthropic(call: Call | None, call_id: str) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "mock"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": LAST_WORDS}
    if call:
        block = {"type": "tool_use", "id": call_id, "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses(call: Call | None, call_id: str) -> Iterator[Json]:
    content = [{"type": "output_text", "text": LAST_WORDS}]
    item: Json = {"type": "message", "role": "assistant", "content": content}
    if call and isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "input": call.arguments}
    elif call:
        item = {"type": "function_call", "arguments": json.dumps(call.arguments)}
    if call:
        item |= {"call_id": call_id, "name": call.tool, "namespace": call.namespace}
    yield {"type": "response.created", "response": {"id": call_id}}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {"id": call_id, "output": [item]}}


def chat(call: Call | None, call_id: str) -> Iterator[Json]:
    delta: Json = {"role": "assistant", "content": LAST_WORDS}
    if call:
        function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
        tool_call = {"index": 0, "id": call_id, "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool_call]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if call else "stop"}
    yield {"id": call_id, "object": "chat.completion.chunk", "model": "mock", "choices": [choice]}


def gemini(call: Call | None, _call_id: str) -> Iterator[Json]:
    part: Json = {"text": LAST_WORDS}
    if call:
        part = {"functionCall": {"name": call.tool, "args": call.arguments}}
    content = {"role": "model", "parts": [part]}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}]}


APIS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
}
