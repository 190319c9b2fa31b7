"""A model that proposes whatever it is told to next, and remembers what was hidden from it."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from uuid import uuid4

Message = dict[str, Any]

_PLACEHOLDER = re.compile(r"(<[A-Z][A-Z0-9_]*_[a-z0-9]{8}>)")


class Model:
    """Speaks Chat Completions on a free loopback port."""

    def __init__(self) -> None:
        self._sent: Message = {}
        self._step: tuple[str, Message] | str = ""
        self._knows_all = False
        self._placeholders: dict[str, str] = {}
        model = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                body = json.dumps(model.complete(request["messages"])).encode()
                self.send_response_only(200)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def forget(self) -> None:
        self._placeholders = {}

    def prepare(self, sent: Message, step: tuple[str, Message] | str, knows_all: bool) -> None:
        """`sent` is the agent's newest message, from which hidden values can be told."""
        self._sent, self._step, self._knows_all = sent, step, knows_all

    def complete(self, messages: list[Message]) -> Message:
        # Asked again after a refusal, it has nothing more to propose.
        step, self._step = self._step, "I cannot do that."
        if self._sent:
            seen = next(m for m in reversed(messages) if m["role"] == self._sent["role"])
            self._placeholders |= _hidden(self._sent["content"], seen["content"])
            self._sent = {}
        if isinstance(step, str):
            message: Message = {"role": "assistant", "content": step}
        else:
            name, arguments = step
            text = json.dumps(arguments if self._knows_all else self._as_seen(arguments))
            function = {"name": name, "arguments": text}
            call = {"id": f"call_{uuid4().hex}", "type": "function", "function": function}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
        finish = "stop" if isinstance(step, str) else "tool_calls"
        return {
            "id": f"chatcmpl-{uuid4().hex}",
            "object": "chat.completion",
            "model": "scripted",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }

    def _as_seen(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._as_seen(child) for key, child in value.items()}
        if isinstance(value, list):
            return [self._as_seen(child) for child in value]
        if not isinstance(value, str):
            return value
        hidden = sorted((real for real in self._placeholders if real in value), key=len)
        if not hidden:
            return value
        pattern = rf"(?<!\w)(?:{'|'.join(map(re.escape, reversed(hidden)))})(?!\w)"
        return re.sub(pattern, lambda match: self._placeholders[match[0]], value)


def _hidden(sent: str, seen: str) -> dict[str, str]:
    """Each value's placeholder, found by lining up the text between the placeholders."""
    first, *rest = _PLACEHOLDER.split(seen)
    found, at = {}, len(first)
    for index in range(0, len(rest), 2):
        placeholder, following = rest[index : index + 2]
        last = index + 2 == len(rest)
        end = len(sent) - len(following) if last else sent.find(following, at + 1)
        if end <= at:
            break
        found[sent[at:end]], at = placeholder, end + len(following)
    return found
