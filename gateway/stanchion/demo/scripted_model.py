"""A model provider that answers from a script, as an ASGI app for uvicorn."""

import asyncio
import json
import re
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from types import ModuleType
from typing import Any

from stanchion.demo.script import Say, Seen
from stanchion.demo.speak import chat, messages, responses

Step = Say | str | Callable[[Seen], Say | str]
Object = dict[str, Any]
Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]

_REMEMBERED = 5000
_LONGEST_STALL = 120
_APIS = {"/chat/completions": chat, "/messages": messages, "/responses": responses}
_FOREIGN = re.compile(r"(?i)generateContent$|/converse")  # these need a `body` or `events`
_STORED = re.compile(r"/responses/(resp_\w+)(/cancel|/input_items)?")


class ScriptedModel:
    """Answers each request with the next queued step, or with `default` when there is none.

    Counting tokens and fetching stored responses take no step.
    """

    def __init__(self, default: Step = "OK") -> None:
        self.default = default
        self.queue: deque[Step] = deque()
        self.requests: deque[Seen] = deque(maxlen=_REMEMBERED)
        self._stored: OrderedDict[str, tuple[Object, Object]] = OrderedDict()

    def say(self, *steps: Step) -> None:
        self.queue.extend(steps)

    def reset(self) -> None:
        """Forget what was seen, and what was still to be said."""
        self.requests.clear()
        self.queue.clear()

    @property
    def last(self) -> Seen:
        return self.requests[-1]

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        raw, more = b"", True
        while more:
            message = await receive()
            raw += message.get("body", b"")
            more = message.get("more_body", False)
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        query = scope["query_string"].decode()
        seen = Seen(scope["method"], scope["path"], query, headers, raw, json.loads(raw or "{}"))
        self.requests.append(seen)
        answering = asyncio.ensure_future(self._answer(seen, send))
        leaving = asyncio.ensure_future(receive())
        await asyncio.wait((answering, leaving), return_when=asyncio.FIRST_COMPLETED)
        leaving.cancel()
        seen.abandoned = answering.cancel()
        if not seen.abandoned:
            answering.result()

    async def _answer(self, seen: Seen, send: Send) -> None:
        route = seen.path.removeprefix("/v1")
        api = messages if route.startswith("/messages") else _APIS.get(route, chat)
        if route in ("/messages/count_tokens", "/responses/input_tokens"):
            say = Say(body={"input_tokens": len(seen.raw) // 4})
        elif stored := _STORED.fullmatch(route):
            say = self._fetch(seen, *stored.groups())
        elif route in (*_APIS, "/embeddings", "/responses/compact") or _FOREIGN.search(route):
            step = self.queue.popleft() if self.queue else self.default
            given = step(seen) if callable(step) else step
            say = Say(given) if isinstance(given, str) else given
        else:
            say = Say(f"No route {seen.path}.", status=404)
        await asyncio.sleep(say.delay)
        content = self._content(say, route, api, seen.body)
        if isinstance(content, bytes):
            half = len(content) // 2
            parts = [content[:half], content[half:]] if say.fault else [content]
            await _deliver(say, send, parts, "application/json", b"")
        else:
            failure = frame(api.error_event("The scripted model failed."))
            await _deliver(say, send, [frame(e) for e in content], "text/event-stream", failure)

    def _content(
        self, say: Say, route: str, api: ModuleType, request: Object
    ) -> bytes | Iterable[Mapping[str, Any] | bytes]:
        if say.events is not None:
            return say.events
        if say.body is not None:
            body = say.body
        elif say.status != 200:
            body = api.error(say.text or "The scripted model failed.")
        elif route == "/embeddings":
            body = chat.embeddings(say, request)
        elif route == "/responses/compact":
            body = responses.compacted(say, request)
        else:
            body = api.whole(say, request)
            if api is responses and request.get("store") is not False:
                self._stored[body["id"]] = (request, body)
                if len(self._stored) > _REMEMBERED:
                    self._stored.popitem(last=False)
            if request.get("stream"):
                return list(api.events(say, body, request))
            if request.get("background"):
                body = {**body, "status": "queued", "output": [], "usage": None}
        return body if isinstance(body, bytes) else json.dumps(body).encode()

    def _fetch(self, seen: Seen, response_id: str, sub_route: str | None) -> Say:
        if response_id not in self._stored:
            return Say(f"Response {response_id} not found.", status=404)
        request, body = self._stored[response_id]
        if seen.method == "DELETE":
            del self._stored[response_id]
            return Say(body={"id": response_id, "object": "response", "deleted": True})
        if sub_route == "/input_items":
            items = responses.input_items(request)
            return Say(body={"object": "list", "data": items, "has_more": False})
        if "stream=true" in seen.query:
            return Say(events=list(responses.events(Say(), body, request)))
        return Say(body={**body, "status": "cancelled"} if sub_route else body)


def frame(event: Mapping[str, Any] | bytes) -> bytes:
    if isinstance(event, bytes):
        return event
    name = f"event: {event['type']}\n" if "type" in event else ""
    data = json.dumps(event, ensure_ascii=False)
    return f"{name}data: {data}\n\n".encode("utf-8", "backslashreplace")


async def _deliver(say: Say, send: Send, parts: list[bytes], kind: str, failure: bytes) -> None:
    async def write(pieces: list[bytes]) -> None:
        if say.chunk:
            data = b"".join(pieces)
            pieces = [data[i : i + say.chunk] for i in range(0, len(data), say.chunk)]
        for piece in pieces:
            await send({"type": "http.response.body", "body": piece, "more_body": True})
            await asyncio.sleep(say.pause)

    headers = [(k.encode(), v.encode()) for k, v in {"content-type": kind, **say.headers}.items()]
    start = {"type": "http.response.start", "status": say.status, "headers": headers}
    split = say.fault_at or 0
    before_headers = say.fault in ("reset", "stall") and say.fault_at is None
    if not before_headers:
        await send(start)
        await write(parts[:split])
    if say.fault == "reset":
        # ASGI has no way to drop a connection, but uvicorn's `send` is bound to its transport.
        send.__self__.transport.abort()  # type: ignore[attr-defined]
        await asyncio.sleep(_LONGEST_STALL)
    if say.fault == "stall":
        for _ in range(_LONGEST_STALL * 100):
            if say.resume.is_set():
                break
            await asyncio.sleep(0.01)
    if before_headers:
        await send(start)
    await write([failure] if say.fault == "error" else [] if say.fault == "cut" else parts[split:])
    await send({"type": "http.response.body"})
