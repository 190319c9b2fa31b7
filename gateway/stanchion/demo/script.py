"""What the scripted model is told to answer, and what it saw, in terms of no particular API."""

import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal


def fresh_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(12).hex()}"


@dataclass
class ToolCall:
    name: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)  # a string is sent as it is
    id: str = ""  # empty: a new one each time that it is said
    custom: bool = False  # a free-text tool, where the API has them

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Say:
    """One answer."""

    text: str = ""
    calls: Sequence[ToolCall] = ()
    thinking: str = ""
    signature: str = "c2lnbmVk"
    others: Sequence["Say"] = ()  # further choices, where the API has them
    truncated: bool = False  # the output limit ended it

    input_tokens: int = 10  # includes the cached ones
    output_tokens: int = 5  # includes the reasoning ones
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    usage: bool = True

    status: int = 200  # any other gives that API's error body, with `text` as its message
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None  # JSON or bytes, sent in place of the answer
    events: Sequence[Mapping[str, Any] | bytes] | None = None  # likewise, as a stream

    delay: float = 0  # seconds before the first byte
    piece: int = 8  # characters in a delta
    chunk: int = 0  # bytes in a write; 0 writes each event by itself
    pause: float = 0  # seconds between writes

    # `reset` drops the connection, `cut` ends the body early, `error` streams an error event, and
    # `stall` waits until `resume` is set or the caller leaves.
    fault: Literal["reset", "cut", "error", "stall"] | None = None
    fault_at: int | None = None  # after this many events (negative: from the end); None: at once
    resume: threading.Event = field(default_factory=threading.Event)

    def pieces(self, text: str) -> list[str]:
        return [text[i : i + self.piece] for i in range(0, len(text), self.piece)]


@dataclass
class Seen:
    """One request as it arrived."""

    method: str
    path: str
    query: str
    headers: dict[str, str]
    raw: bytes
    body: Any
    abandoned: bool = False  # the caller left before the answer ended

    @property
    def text(self) -> str:
        """Every string in the body, one a line."""
        return "\n".join(_strings(self.body))

    @property
    def tools(self) -> list[str]:
        declared = (tool.get(tool.get("type"), tool) for tool in self.body.get("tools", ()))
        return [tool.get("name") or tool["type"] for tool in declared]

    @property
    def said(self) -> list[str]:
        """What the user wrote, a string for each message."""
        users = (item["content"] for item in self._history if item.get("role") == "user")
        return [text for content in users if (text := _text_of(content))]

    @property
    def results(self) -> list[str]:
        """What the tools returned, oldest first."""
        found = []
        for item in self._history:
            content = item.get("content")
            if item.get("role") in ("tool", "function"):
                found.append(_text_of(content))
            elif item.get("type", "").endswith("_output"):
                found.append(_text_of(item.get("output")))
            elif isinstance(content, list):
                blocks = (block for block in content if block.get("type") == "tool_result")
                found.extend(_text_of(block.get("content")) for block in blocks)
        return found

    @property
    def _history(self) -> list[dict[str, Any]]:
        items = self.body.get("messages") or self.body.get("input") or []
        return [{"role": "user", "content": items}] if isinstance(items, str) else items


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return str(content or "")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _strings(child)
